package dev.berth.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.state.Faults;
import dev.berth.schemas.FaultSubject;
import dev.berth.schemas.Inventory;
import dev.berth.schemas.ObserveNode;
import dev.berth.schemas.Tick;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FlappingTest {
    private final Ganging cluster = new Ganging();

    private void fail(FaultSubject subject, boolean faulty) {
        if (subject == FaultSubject.SWITCH) {
            cluster.put("s", 2, "", faulty ? "down" : null);
            return;
        }
        cluster.ledger()
                .ingest(new ObserveNode(
                        Model.facts("n", 4),
                        Inventory.LISTED,
                        List.of(Model.card("a", 100, !faulty || subject != FaultSubject.DEVICE)),
                        null,
                        faulty && subject == FaultSubject.NODE
                                ? Map.of(Sources.CONDITION + "XIDErrors", "79")
                                : Map.of()));
    }

    private List<String> sourcesAfterFlaps(FaultSubject subject, int flaps, Duration apart) {
        fail(subject, false);
        for (int i = 0; i < flaps; i++) {
            fail(subject, true);
            fail(subject, true);
            fail(subject, false);
            cluster.ledger().pass(apart);
        }
        cluster.ledger().ingest(new Tick());
        return Faults.in(cluster.state()).stream().map(Faults.Fault::source).toList();
    }

    @ParameterizedTest
    @EnumSource(FaultSubject.class)
    void aRecoveryCountsAtOnceUntilTheFourthFaultAndThenAfterTenSoundMinutes(FaultSubject subject) {
        assertThat(sourcesAfterFlaps(subject, 3, Duration.ofMinutes(1))).isEmpty();
        assertThat(sourcesAfterFlaps(subject, 1, Duration.ofMinutes(9))).containsExactly(Sources.FLAPPING);

        cluster.ledger().pass(Duration.ofMinutes(1));

        assertThat(sourcesAfterFlaps(subject, 0, Duration.ZERO)).isEmpty();
        assertThat(cluster.state().fixtures().faultHistories()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(FaultSubject.class)
    void faultsFarApartAreNoFlapping(FaultSubject subject) {
        assertThat(sourcesAfterFlaps(subject, 8, Duration.ofMinutes(4))).isEmpty();
    }
}
