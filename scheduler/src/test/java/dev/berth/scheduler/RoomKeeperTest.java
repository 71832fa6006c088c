package dev.berth.scheduler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.Capacities;
import dev.berth.core.Demands;
import dev.berth.core.decide.StateMachine;
import dev.berth.core.plan.Planner;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Fixtures;
import dev.berth.core.state.RowKey;
import dev.berth.core.state.Transitions;
import dev.berth.kube.Policies;
import dev.berth.schemas.Ask;
import dev.berth.schemas.ClaimEpoch;
import dev.berth.schemas.CloseGap;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceChoice;
import dev.berth.schemas.DeviceReport;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.EpochGranted;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.GangFacts;
import dev.berth.schemas.Inventory;
import dev.berth.schemas.Membership;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.ObserveFixture;
import dev.berth.schemas.ObserveNode;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.Packing;
import dev.berth.schemas.Place;
import dev.berth.schemas.PlaceGang;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Tick;
import dev.berth.schemas.WriterRole;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.apache.avro.specific.SpecificRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The placing loop's parts on a ledger in memory, with a clock that the test moves. */
class RoomKeeperTest implements StateMachine.Journal, RoomKeeper.Evictions {
    private static final String GPU = "nvidia.com/gpu";

    private final StateMachine ledger = new StateMachine(new ClusterState(), StateMachine.NEVER_SEEN);
    private final View view = new View(new ClusterState());
    private final Planner planner = new Planner(view.state());
    private final PendingQueue queue = new PendingQueue(view.state(), planner, (pod, why) -> {});
    private final List<SpecificRecord> outbox = new ArrayList<>();
    private final Set<String> evicted = new TreeSet<>();
    private Instant now = Instant.parse("2027-01-01T00:00:00Z");
    private RoomKeeper keeper = keeperWith(true);

    @BeforeEach
    void reconcile() {
        send(WriterRole.INGEST, List.of(new ClaimEpoch("test", "uid")));
        send(WriterRole.SCHEDULER, List.of(new ClaimEpoch("test", "uid")));
        ingest(new CloseGap(1L));
    }

    @Test
    void aGangThatLosesOneNodeToAnUrgentPodKeepsTheRestAndEvictsOnlyOneMore() {
        fullNodes(5, 1);
        ingest(new ObserveFixture(
                new Fixture(Fixtures.gangKey("g"), new GangFacts(4, Map.of(), Map.of(), null, null))));
        IntStream.range(0, 4).forEach(rank -> create("g" + rank, 5, 1, new Membership("g", "", rank)));
        runUntil(() -> evicted.size() == 4);
        List.copyOf(evicted).subList(0, 3).forEach(uid -> {
            end(uid);
            create("again-" + uid, 0, 1, null);
        });

        create("urgent", 9, 1, null);
        runUntil(() -> isPlaced("urgent") && evicted.size() > 4);
        evicted.forEach(this::end);

        runUntil(() -> isPlaced("g0"));
        assertThat(evicted).hasSize(5).allMatch(uid -> uid.startsWith("low"));
    }

    @Test
    void aVictimThatNeverEndsIsGivenUpForAnother() {
        fullNodes(2, 1);
        create("high", 9, 1, null);
        runUntil(() -> evicted.size() == 1);
        String stuck = evicted.iterator().next();
        runFor(Duration.ofMinutes(9));
        assertThat(evicted).hasSize(1);

        runFor(Duration.ofMinutes(2));
        runUntil(() -> evicted.size() == 2);
        evicted.stream().filter(uid -> !uid.equals(stuck)).forEach(this::end);

        runUntil(() -> isPlaced("high"));
    }

    @Test
    void withPreemptionOffRoomIsOnlySavedAndNotForEver() {
        keeper = keeperWith(false);
        fullNodes(1, 2);
        create("large", 9, 2, null);
        runFor(Duration.ofMinutes(4));
        assertThat(view.state().promised()).isEmpty();
        runFor(Duration.ofMinutes(2));
        runUntil(() -> !view.state().promised().isEmpty());

        end("low0");
        create("small", 0, 1, null);
        runFor(Duration.ofMinutes(50));
        assertThat(isPlaced("small")).isFalse();

        runFor(Duration.ofHours(4));
        runUntil(() -> isPlaced("small"));
        assertThat(evicted).isEmpty();
    }

    @Override
    public boolean append(List<SpecificRecord> decision) {
        for (SpecificRecord event : decision) {
            view.apply(event);
            keeper.read(event);
            String uid = Transitions.podOf(event);
            if (uid != null) {
                queue.remove(uid);
                Optional.ofNullable(view.state().pod(uid))
                        .filter(row -> row.getHolding() == null)
                        .ifPresent(row -> queue.add(row.getPod()));
            }
        }
        return true;
    }

    @Override
    public void changed(RowKey row) {}

    @Override
    public void evict(PodFacts claimant, List<PodFacts> victims) {
        victims.forEach(victim -> evicted.add(victim.getUid()));
    }

    @Override
    public void cancel(String claimant) {}

    private RoomKeeper keeperWith(boolean preempts) {
        Policies usual = Policies.DEFAULT;
        return new RoomKeeper(
                view.state(),
                planner,
                new Policies(List.of(), usual.faultConditions(), "", preempts, usual.patience()),
                outbox::add,
                this,
                () -> now);
    }

    private void fullNodes(int nodes, int gpus) {
        for (int i = 0; i < nodes; i++) {
            List<DeviceReport> units = IntStream.rangeClosed(1, gpus)
                    .mapToObj(unit -> new DeviceReport(
                            new Device(
                                    "#" + unit,
                                    GPU,
                                    false,
                                    Map.of(),
                                    Map.of(Capacities.SLOTS, 1L),
                                    null,
                                    List.of(),
                                    Map.of(),
                                    null),
                            Map.of()))
                    .toList();
            ingest(new ObserveNode(
                    new NodeFacts(
                            "n" + i,
                            Map.of(),
                            List.of(),
                            false,
                            Map.of(GPU, (long) gpus),
                            true,
                            Map.of(),
                            List.of(),
                            List.of(),
                            Map.of()),
                    Inventory.COUNTED,
                    units,
                    null,
                    Map.of()));
        }
        IntStream.range(0, nodes * gpus).forEach(i -> create("low" + i, 0, 1, null));
        runUntil(() -> view.state().pendingPods() == 0);
    }

    private void create(String name, int priority, int gpus, Membership member) {
        Ask ask = new Ask(
                0,
                GPU,
                gpus,
                Map.of(Capacities.SLOTS, 1L, Capacities.CORES, 0L),
                Map.of(Capacities.MEMORY_MIB, 100),
                false,
                new DeviceChoice(List.of(), "", false, Packing.DEFAULT));
        Demand demand = Demands.plain(Map.of(GPU, (long) gpus), List.of(ask), List.of());
        ingest(new ObservePod(
                new PodFacts(
                        name, "team", name, "berth", now, priority, Map.of(), false, demand, List.of(), member, true,
                        true),
                null,
                null));
    }

    private void end(String uid) {
        ingest(new EndPod(uid, EndReason.DELETED));
    }

    private boolean isPlaced(String uid) {
        return ledger.state().pod(uid).getHolding() != null;
    }

    private void runFor(Duration time) {
        for (int minute = 0; minute < time.toMinutes(); minute++) {
            now = now.plus(Duration.ofMinutes(1));
            ingest(new Tick());
            round();
        }
    }

    private void runUntil(BooleanSupplier condition) {
        for (int rounds = 0; rounds < 5000 && !condition.getAsBoolean(); rounds++) {
            round();
        }
        assertThat(condition.getAsBoolean()).isTrue();
    }

    /** As the scheduler's loop, after which the cluster binds what is placed and begins to end what is evicted. */
    private void round() {
        LockSupport.parkNanos(1_000_000); // The keeper rations its work by the real clock.
        now = now.plusMillis(5);
        queue.reconsider(view.takeNews());
        keeper.review();
        queue.refreshReasons();
        while (queue.hasReady()) {
            List<Place> places = queue.tryNext().stream()
                    .map(choice -> view.propose(choice.pod().getUid(), choice.fit()))
                    .toList();
            outbox.add(new PlaceGang(places));
        }
        keeper.serve(queue);
        List<Object> commands = List.copyOf(outbox);
        outbox.clear();
        send(WriterRole.SCHEDULER, commands);
        for (PodRow row : List.copyOf(ledger.state().pods())) {
            PodFacts pod = row.getPod();
            if (row.getHolding() != null) {
                ingest(new ObservePod(
                        new PodFacts(
                                pod.getUid(),
                                "team",
                                pod.getName(),
                                "berth",
                                pod.getCreated(),
                                pod.getPriority(),
                                Map.of(),
                                evicted.contains(pod.getUid()),
                                pod.getDemand(),
                                List.of(),
                                pod.getMember(),
                                true,
                                true),
                        row.getHolding().getNode(),
                        null));
            }
        }
    }

    private void ingest(Object command) {
        send(WriterRole.INGEST, List.of(command));
    }

    /** The ledger's clock stands still, so that it sees no gap. */
    private void send(WriterRole role, List<Object> commands) {
        EpochGranted grant = ledger.state().epoch(role);
        ledger.handle(
                new CommandBatch(
                        "test",
                        role,
                        grant == null ? 0 : grant.getEpoch(),
                        Instant.parse("2027-01-01T00:00:00Z"),
                        commands),
                this);
    }
}
