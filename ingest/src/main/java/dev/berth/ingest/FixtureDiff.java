package dev.berth.ingest;

import dev.berth.core.Limits;
import dev.berth.ledger.wire.Avro;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.ObserveFixture;
import dev.berth.schemas.RemoveFixture;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;

/** The fixtures from one source that the ledger has been told of. */
final class FixtureDiff {
    private final Consumer<String> warn;
    private final Map<String, Fixture> sent = new HashMap<>();
    private final Set<String> tooLarge = new HashSet<>();

    FixtureDiff(Consumer<String> warn) {
        this.warn = warn;
    }

    /** Takes all that the source has. */
    void replace(Collection<Fixture> all, List<SpecificRecord> commands) {
        Set<String> gone = new HashSet<>(sent.keySet());
        for (Fixture fixture : all) {
            gone.remove(fixture.getKey());
            put(fixture, commands);
        }
        gone.forEach(key -> remove(key, commands));
    }

    /** Returns whether that is news. One that is too large stays as it last was. */
    boolean put(Fixture fixture, List<SpecificRecord> commands) {
        String key = fixture.getKey();
        if (Objects.equals(fixture, sent.get(key))) {
            return false;
        } else if (Avro.sizeOf(fixture) > Limits.OBJECT_BYTES) {
            if (tooLarge.add(key)) {
                warn.accept(key + " is left out: " + Observer.TOO_LARGE);
            }
            return false;
        }
        tooLarge.remove(key);
        sent.put(key, fixture);
        return commands.add(new ObserveFixture(fixture));
    }

    void remove(String key, List<SpecificRecord> commands) {
        tooLarge.remove(key);
        if (sent.remove(key) != null) {
            commands.add(new RemoveFixture(key));
        }
    }

    /** Before a full list, whose sweep removes whatever is not sent again. */
    void forget() {
        sent.clear();
    }

    Stream<String> keys() {
        return sent.keySet().stream();
    }
}
