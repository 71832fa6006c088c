package dev.berth.core;

import static dev.berth.core.Pooling.claim;
import static dev.berth.core.Pooling.podOf;
import static dev.berth.core.Pooling.pool;
import static dev.berth.core.Pooling.want;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.place.Explanation;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Shape;
import dev.berth.core.state.Fixtures;
import dev.berth.schemas.AbandonClaim;
import dev.berth.schemas.ClaimFacts;
import dev.berth.schemas.ClaimFreed;
import dev.berth.schemas.ClaimPick;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.ObjectKind;
import dev.berth.schemas.ObserveClaim;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.ObservePool;
import dev.berth.schemas.Place;
import dev.berth.schemas.PlacementRejected;
import dev.berth.schemas.PoolFacts;
import dev.berth.schemas.Sweep;
import dev.berth.schemas.Withdraw;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** When a claim's holding begins and ends. */
class ClaimLedgerTest {
    private static final String NAME = "team/c";
    private static final ObserveClaim UNALLOCATED = claim("c", want("r", 1));

    private final TestLedger ledger = new TestLedger();

    @BeforeEach
    void reserve() {
        ledger.ingest(
                Model.countedNode("n", 0),
                Model.countedNode("z", 0),
                Pooling.ANY_CLASS,
                pool("n", 1),
                pool("z", 1),
                UNALLOCATED,
                Model.pending(podOf("p", "c")));
        ledger.place(podOf("p", "c"));
    }

    private ClaimRow row() {
        return ledger.state().claims().named(NAME);
    }

    private boolean isHeld() {
        return ledger.state().pools().device(Pooling.id("n", "d0")).isInUse();
    }

    private static ObserveClaim marked(long attempt) {
        return new ObserveClaim(UNALLOCATED.getClaim(), attempt, null);
    }

    @Test
    void anAllocationOutlivesItsPodAndEndsWhenItIsCleared() {
        assertThat(ledger.ingest(marked(0), marked(1))).isEmpty();
        ledger.ingest(Pooling.written(row(), "p"), new EndPod("p", EndReason.SUCCEEDED));
        assertThat(isHeld()).isTrue();
        assertThat(row().getHolding().getAbandoned()).isFalse();

        assertThat(ledger.ingest(marked(1))).containsExactly(new ClaimFreed(NAME, 1L));
        assertThat(isHeld()).isFalse();
    }

    @Test
    void aReservationIsHeldUntilAWriteOfItCanNoLongerSucceed() {
        ledger.ingest(new EndPod("p", EndReason.DELETED), marked(1), Model.pending(podOf("q", "c")));
        assertThat(row().getHolding().getAbandoned()).isTrue();
        assertThat(isHeld()).isTrue();
        assertThat(((Explanation) ledger.place(podOf("q", "c"))).message()).contains("giving its devices back");

        ledger.ingest(marked(2));
        assertThat(isHeld()).isFalse();
        ledger.place(podOf("q", "c"));
        assertThat(row().getAttempt()).isEqualTo(3);
    }

    @Test
    void theNextAttemptIsAboveAnyMarkThatTheClaimHas() {
        ledger.ingest(new EndPod("p", EndReason.DELETED), marked(2), marked(7), Model.pending(podOf("q", "c")));
        ledger.place(podOf("q", "c"));

        assertThat(row().getAttempt()).isEqualTo(8);
    }

    @Test
    void aPodThatWasBoundWithoutItsClaimKeepsNoReservationAlive() {
        ledger.ingest(new ObservePod(podOf("stray", "c"), "z", null), new EndPod("p", EndReason.DELETED));

        assertThat(row().getHolding().getAbandoned()).isTrue();
    }

    @Test
    void aSecondPodJoinsTheReservationAndKeepsItAlive() {
        ledger.ingest(Model.pending(podOf("q", "c")));
        assertThat(((Fit) ledger.place(podOf("q", "c"))).node().name()).isEqualTo("n");

        ledger.schedule(new Withdraw("p", 1L, 1L, "test"), new AbandonClaim(NAME, 1L));
        assertThat(row().getHolding().getAbandoned()).isFalse();
        ledger.schedule(new Withdraw("q", 1L, 1L, "test"));
        assertThat(row().getHolding().getAbandoned()).isTrue();
    }

    @Test
    void anAllocationThatAnotherSchedulersPodUsesIsNotGivenUp() {
        ledger.schedule(new Withdraw("p", 1L, 1L, "test"));
        ledger.ingest(Pooling.written(row(), "p"));
        assertThat(row().getHolding().getAbandoned()).isTrue();

        ledger.ingest(Pooling.written(row(), "p", "stranger"));
        ledger.schedule(new AbandonClaim(NAME, 1L));
        assertThat(row().getHolding().getAbandoned()).isFalse();
    }

    @Test
    void theClusterOutranksAReservation() {
        ledger.ingest(Pooling.allocated(UNALLOCATED, "z", "d0"));

        assertThat(isHeld()).isFalse();
        assertThat(row().getHolding().getNode()).isEqualTo("z");
    }

    @Test
    void aDeviceInTwoClaimsIsAConflictAndTheReservationLapses() {
        ledger.ingest(Pooling.allocated(claim("theirs"), "n", "d0"));

        assertThat(ledger.state().pools().device(Pooling.id("n", "d0")).overbooked())
                .isTrue();
        assertThat(Shape.of(ledger.state(), podOf("p", "c")).obstacles())
                .singleElement()
                .asString()
                .contains("can no longer be granted");
    }

    @Test
    void aClaimMadeAgainUnderItsNameHoldsNothing() {
        ledger.ingest(new ObserveClaim(
                new ClaimFacts(NAME, "another", "", UNALLOCATED.getClaim().getSpec(), null), 0L, null));

        assertThat(isHeld()).isFalse();
    }

    @Test
    void picksAreCheckedAgainstTheClaimAndTheDevices() {
        ledger.ingest(claim("d", want("r", 1)), Model.pending(podOf("q", "d")));
        List<List<ClaimPick>> wrong = List.of(
                List.of(),
                List.of(new ClaimPick("r", Pooling.id("n", "d0"))),
                List.of(new ClaimPick("r", Pooling.id("z", "d0"))),
                List.of(new ClaimPick("r", "nonsense")));

        for (int i = 0; i < wrong.size(); i++) {
            assertThat(ledger.schedule(new Place("q", i + 1L, "n", List.of(), List.of(wrong.get(i)))))
                    .singleElement()
                    .isInstanceOf(PlacementRejected.class);
        }
        assertThat(ledger.schedule(new Place("q", 9L, "z", List.of(), List.of())))
                .singleElement()
                .isInstanceOf(PlacementRejected.class);
    }

    @Test
    void anInvalidPoolKeepsItsDevicesAndGrantsNoneAndARemovedOneKeepsItsHoldings() {
        ledger.ingest(
                claim("d", want("r", 1)),
                Model.pending(podOf("q", "d")),
                new ObservePool(
                        new PoolFacts(Pooling.DRIVER + "/z", Selections.ofNode("z"), true, "bad", Map.of()),
                        "",
                        null,
                        List.of()));
        assertThat(ledger.state().deviceCount()).isEqualTo(2);
        assertThat(((Explanation) ledger.place(podOf("q", "d"))).message())
                .contains("1 with a pool of devices that is invalid");

        ledger.ingest(new Sweep(ObjectKind.FIXTURE, "", null, List.of(Fixtures.classKey("any"))));
        assertThat(ledger.state().deviceCount()).isZero();
        ledger.ingest(pool("n", 1));
        assertThat(isHeld()).isTrue();
    }
}
