package dev.berth.core;

import static dev.berth.core.Model.countedNode;
import static dev.berth.core.Model.facts;
import static dev.berth.core.Model.listedNode;
import static dev.berth.core.Model.pending;
import static dev.berth.core.Model.place;
import static dev.berth.core.Model.pod;
import static dev.berth.core.Model.running;
import static dev.berth.core.Model.share;
import static dev.berth.core.Model.whole;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.schemas.Bound;
import dev.berth.schemas.ClaimEpoch;
import dev.berth.schemas.CloseGap;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.CommandRefused;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.GapOpened;
import dev.berth.schemas.Inventory;
import dev.berth.schemas.ObjectKind;
import dev.berth.schemas.ObserveNode;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.Place;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PlacementRejected;
import dev.berth.schemas.PodEnded;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.RemoveNode;
import dev.berth.schemas.SignalNode;
import dev.berth.schemas.Sweep;
import dev.berth.schemas.Tick;
import dev.berth.schemas.Withdraw;
import dev.berth.schemas.WriterRole;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class StateMachineTest {
    private final TestLedger ledger = new TestLedger();
    private final PodFacts a = pod("a", share(0, 1, 600, 0));
    private final PodFacts b = pod("b", share(0, 1, 600, 0));

    private String rejection(Place place) {
        return ((PlacementRejected) ledger.schedule(place).get(0)).getReason();
    }

    private long memoryUsed() {
        return ledger.state().device("n", "a").used(Capacities.MEMORY_MIB);
    }

    @Test
    void ofTwoProposalsForTheLastRoomTheSecondIsRejected() {
        ledger.ingest(listedNode("n", 1000), pending(a), pending(b));

        assertThat(ledger.schedule(place("a", 1, "n", "a"))).singleElement().isInstanceOf(Placed.class);
        assertThat(rejection(place("b", 1, "n", "a"))).isEqualTo("short of GPU memory");
    }

    @Test
    void anOlderEpochIsDroppedAndANewOneOpensAGap() {
        ledger.ingest(listedNode("n", 1000), pending(a));
        CommandBatch stale = ledger.batch(WriterRole.SCHEDULER, place("a", 1, "n", "a"));

        ledger.schedule(new ClaimEpoch("second", "uid"));
        assertThat(rejection(place("a", 1, "n", "a"))).contains("reconciling");
        assertThat(ledger.ingest(new CloseGap(1L))).isEmpty();
        ledger.ingest(new CloseGap(2L));

        assertThat(ledger.handle(stale)).isEmpty();
        assertThat(ledger.schedule(place("a", 2, "n", "a"))).singleElement().isInstanceOf(Placed.class);
    }

    @Test
    void aNameBelongsToOneCluster() {
        assertThat(ledger.ingest(new ClaimEpoch("second", "another uid"))).isEmpty();
    }

    @Test
    void aRoleCannotSendTheOthersCommands() {
        ledger.ingest(listedNode("n", 1000), pending(a));

        assertThat(ledger.schedule(new EndPod("a", EndReason.DELETED))).isEmpty();
        assertThat(ledger.ingest(place("a", 1, "n", "a"))).isEmpty();
    }

    @Test
    void aWithdrawalCountsOnlyForItsOwnUnboundAttempt() {
        ledger.ingest(listedNode("n", 1000), pending(a));
        ledger.schedule(place("a", 1, "n", "a"), new Withdraw("a", 1L, 5L, "test"));
        assertThat(memoryUsed()).isZero();
        assertThat(ledger.schedule(place("a", 5, "n", "a"))).isEmpty();

        ledger.schedule(place("a", 6, "n", "a"), new Withdraw("a", 1L, 1L, "late"));
        ledger.ingest(running(a, "n", "a", 600, 0));
        ledger.schedule(new Withdraw("a", 6L, 6L, "too late"));
        assertThat(memoryUsed()).isEqualTo(600);
    }

    @Test
    void anEditedAnnotationNeitherMovesNorShrinksAHolding() {
        ledger.ingest(listedNode("n", 1000, 1000), running(a, "n", "a", 600, 0));

        assertThat(ledger.ingest(running(a, "n", "b", 1, 0), new ObservePod(a, "n", null), pending(a)))
                .isEmpty();
        assertThat(memoryUsed()).isEqualTo(600);
    }

    @Test
    void aPodThatOverbooksACardIsRecordedAndTheCardGrantsNoMore() {
        ledger.ingest(
                listedNode("n", 1000),
                running(a, "n", "a", 600, 0),
                running(b, "n", "a", 600, 0),
                pending(pod("c", share(0, 1, 1, 0))));

        assertThat(ledger.state().device("n", "a").overbooked()).isTrue();
        assertThat(rejection(place("c", 1, "n", "a"))).isEqualTo("short of GPU memory");
    }

    @Test
    void aReservedPodThatTurnsUpNamingOtherCardsIsChargedForBoth() {
        ledger.ingest(listedNode("n", 1000, 1000), pending(a), pending(pod("c", share(0, 1, 100, 0))));
        ledger.schedule(place("a", 1, "n", "a"), place("c", 1, "n", "a"));

        ledger.ingest(running(a, "n", "b", 600, 0));

        assertThat(ledger.ingest(running(pod("c", share(0, 1, 100, 0)), "n", "a", 1, 0)))
                .containsExactly(new Bound("c"));
        assertThat(memoryUsed()).isEqualTo(700);
        assertThat(ledger.state().device("n", "b").used(Capacities.MEMORY_MIB)).isEqualTo(600);
    }

    @Test
    void aPodSeenOnAnotherNodeLosesItsReservation() {
        ledger.ingest(listedNode("n", 1000), listedNode("m", 1000), pending(a));
        ledger.schedule(place("a", 1, "n", "a"));

        ledger.ingest(running(a, "m", "a", 600, 0));

        assertThat(memoryUsed()).isZero();
        assertThat(ledger.state().device("m", "a").used(Capacities.MEMORY_MIB)).isEqualTo(600);
    }

    @Test
    void aPodWithUnknownCardsBlocksItsNodeWhicheverIsSeenFirst() {
        ledger.ingest(
                listedNode("n", 1000, 1000),
                new ObservePod(a, "n", null),
                new ObservePod(b, "m", null),
                listedNode("m", 1000));
        ledger.ingest(pending(pod("c", share(0, 1, 1, 0))));

        assertThat(rejection(place("c", 1, "n", "a"))).contains("cards are unknown");
        assertThat(rejection(place("c", 2, "m", "a"))).contains("cards are unknown");
    }

    @Test
    void aNodeThatListedItsCardsNeverFallsBackToCountingUnlessVouchedFor() {
        ledger.ingest(listedNode("n", 1000), running(a, "n", "a", 600, 0), pending(pod("c", whole(0, 1))));
        ObserveNode slots = countedNode("n", 4);

        ledger.ingest(slots);
        assertThat(memoryUsed()).isEqualTo(600);
        assertThat(rejection(place("c", 1, "n", "#1"))).contains("inventory");

        ledger.ingest(new RemoveNode("n"), slots);
        assertThat(rejection(place("c", 2, "n", "#1"))).contains("inventory");

        ledger.ingest(new ObserveNode(slots.getNode(), Inventory.RECOUNTED, slots.getDevices(), null, Map.of()));
        assertThat(ledger.schedule(place("c", 3, "n", "#1"))).singleElement().isInstanceOf(Placed.class);
    }

    @Test
    void aDeletedNodeIsForgottenInTimeButItsHoldingsAreNot() {
        ledger.ingest(
                listedNode("n", 1000),
                listedNode("m", 1000),
                running(a, "n", "a", 600, 0),
                new RemoveNode("n"),
                new RemoveNode("m"));

        ledger.pass(Limits.NODE_MEMORY);
        ledger.ingest(new Tick(), new Tick());
        assertThat(ledger.state().nodes()).containsOnlyKeys("n");

        ledger.ingest(listedNode("n", 1000));
        assertThat(memoryUsed()).isEqualTo(600);
    }

    @Test
    void aCountThatFallsBelowItsUseGrantsNothing() {
        ledger.ingest(countedNode("n", 3), pending(pod("a", whole(0, 2))), pending(pod("b", whole(0, 1))));
        ledger.schedule(place("a", 1, "n", "#2", "#3"));

        ledger.ingest(countedNode("n", 2));

        assertThat(rejection(place("b", 1, "n", "#1"))).isEqualTo("short of nvidia.com/gpu");
    }

    @Test
    void eachSourceClearsOnlyItsOwnSignal() {
        ObserveNode broken = new ObserveNode(facts("n", 4), Inventory.LISTED, List.of(), "malformed", Map.of());
        ledger.ingest(listedNode("n", 1000), broken);
        ledger.schedule(new SignalNode("n", "hand-off", "stalled"));

        ledger.ingest(listedNode("n", 1000));

        assertThat(ledger.state().node("n").signals()).containsOnlyKeys("hand-off");
    }

    @Test
    void aSweepClosesOnlyWhatVanishedFromItsRange() {
        Stream.of("a", "b", "c", "d").forEach(uid -> ledger.ingest(pending(pod(uid))));

        assertThat(ledger.ingest(new Sweep(ObjectKind.POD, "a", "c", List.of("b"))))
                .containsExactly(new PodEnded("c", EndReason.VANISHED));
    }

    @Test
    void ticksAppendNothingAndSilenceIsAGapFromTheLastOne() {
        ledger.pass(Limits.TICK);
        assertThat(ledger.ingest(new Tick())).isEmpty();
        Instant lastTick = ledger.now();
        assertThat(ledger.clock().getLastSeen()).isEqualTo(lastTick);

        ledger.pass(Limits.SILENCE.plusSeconds(1));

        assertThat(ledger.ingest(new Tick())).containsExactly(new GapOpened(2L, lastTick, "ingest was silent"));
        assertThat(ledger.clock().getLastSeen()).isEqualTo(lastTick);
    }

    @Test
    void timeNeverRunsBackwards() {
        Instant latest = ledger.clock().getNow();
        ledger.pass(Duration.ofHours(-1));

        ledger.ingest(new Tick());

        assertThat(ledger.clock().getNow()).isEqualTo(latest);
    }

    @Test
    void aDecisionTooLargeForARecordIsRefusedWhole() {
        ledger.limitDecisionsTo(2);

        assertThat(ledger.ingest(listedNode("n", 1000, 1000))).singleElement().isInstanceOf(CommandRefused.class);
        assertThat(ledger.state().nodes()).isEmpty();
    }
}
