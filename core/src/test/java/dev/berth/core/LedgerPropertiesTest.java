package dev.berth.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.place.ClaimNeeds;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.core.state.RowKey;
import dev.berth.core.state.Transitions;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.Demand;
import dev.berth.schemas.DeviceRow;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.Grant;
import dev.berth.schemas.NodeRow;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PlacementRejected;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.QuotaFacts;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The ledger's promises, under commands that are delayed, reordered, repeated and lost. A seed reproduces a failure. */
class LedgerPropertiesTest {
    private static final int STEPS = 1000;

    static IntStream seeds() {
        return IntStream.range(0, Integer.getInteger("berth.seeds", 60));
    }

    /** Runs a seed, and shows each delivered batch with the events it led to. */
    private static TestLedger run(int seed, BiConsumer<TestLedger, List<SpecificRecord>> afterEach) {
        Random random = new Random(seed);
        TestLedger ledger = new TestLedger();
        RandomCommands commands = new RandomCommands(random, ledger);
        List<CommandBatch> sent = new ArrayList<>();
        for (int step = 0; step < STEPS; step++) {
            sent.add(commands.next());
            int roll = random.nextInt(10);
            // The newest, a recent one (again, or at last), or any at all. One that is never drawn is lost.
            int age = roll < 7 ? 0 : random.nextInt(roll < 9 ? Math.min(8, sent.size()) : sent.size());
            afterEach.accept(ledger, ledger.handle(sent.get(sent.size() - 1 - age)));
        }
        return ledger;
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void noPlacementTakesWhatIsNotThere(int seed) {
        TestLedger finished = run(
                seed,
                (ledger, events) -> events.stream()
                        .filter(Placed.class::isInstance)
                        .forEach(placed -> checkRoom(ledger.state().rows(), (Placed) placed)));

        assertThat(finished.log())
                .hasAtLeastOneElementOfType(Placed.class)
                .hasAtLeastOneElementOfType(PlacementRejected.class);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void replayAndStoredRowsBothGiveTheLiveState(int seed) {
        Map<RowKey, SpecificRecord> store = new HashMap<>();
        TestLedger ledger = run(
                seed,
                (live, events) -> live.takeChanged()
                        .forEach(key ->
                                store.compute(key, (same, old) -> live.state().row(key))));

        ClusterState replayed = new ClusterState();
        ledger.log().forEach(event -> Transitions.apply(replayed, event));
        List<SpecificRecord> rows = new ArrayList<>(store.values());
        rows.sort(Comparator.comparing(Object::toString));
        Collections.shuffle(rows, new Random(seed));

        assertThat(describe(replayed)).isEqualTo(describe(ledger.state()));
        assertThat(describe(ClusterState.of(rows))).isEqualTo(describe(ledger.state()));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aCommandRepeatedAtOnceAppendsNothing(int seed) {
        TestLedger ledger = new TestLedger();
        RandomCommands commands = new RandomCommands(new Random(seed), ledger);
        for (int step = 0; step < STEPS; step++) {
            CommandBatch batch = commands.next();
            ledger.handle(batch);
            assertThat(ledger.handle(batch)).as("%s", batch).isEmpty();
        }
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aPlacerThatRemembersAnswersAsAFreshOneDoes(int seed) {
        List<Shape> shapes = Stream.of(Model.whole(0, 1), Model.share(0, 1, 300, 25), Model.share(0, 2, 100, 0))
                .map(ask -> new Shape("team", Model.demand(500, ask), Set.of(), Set.of(), ClaimNeeds.NONE, null))
                .toList();
        Map<TestLedger, Placer> remembering = new HashMap<>();
        run(seed, (ledger, events) -> {
            Placer placer = remembering.computeIfAbsent(ledger, first -> new Placer(first.state()));
            Shape shape = shapes.get(ledger.log().size() % shapes.size());
            assertThat(placer.place(shape)).isEqualTo(new Placer(ledger.state()).place(shape));
        });
    }

    /** Adds the rows up afresh, trusting none of the state's own totals. */
    private static void checkRoom(List<SpecificRecord> rows, Placed placed) {
        String node = placed.getHolding().getNode();
        List<PodRow> holders = only(rows, PodRow.class)
                .filter(pod ->
                        pod.getHolding() != null && pod.getHolding().getNode().equals(node))
                .toList();
        NodeRow nodeRow = only(rows, NodeRow.class)
                .filter(row -> row.getName().equals(node))
                .findAny()
                .orElseThrow();
        Demand demand = holders.stream()
                .map(PodRow::getPod)
                .filter(pod -> pod.getUid().equals(placed.getUid()))
                .findAny()
                .orElseThrow()
                .getDemand();
        demand.getResources()
                .keySet()
                .forEach(resource -> assertThat(holders.stream()
                                .mapToLong(pod ->
                                        pod.getPod().getDemand().getResources().getOrDefault(resource, 0L))
                                .sum())
                        .isLessThanOrEqualTo(nodeRow.getNode().getAllocatable().get(resource)));
        assertThat(nodeRow.getSignals()).isEmpty();
        assertThat(holders).noneMatch(pod -> pod.getHolding().getCertainty() == Certainty.UNKNOWN);

        List<Grant> grants = placed.getHolding().getGrants();
        if (grants.stream().anyMatch(grant -> grant.getAmounts().containsKey(Capacities.MEMORY_MIB))) {
            long held = only(rows, PodRow.class)
                    .flatMap(pod -> pod.getHolding() == null ? Stream.empty() : pod.getHolding().getGrants().stream())
                    .mapToLong(grant -> grant.getAmounts().getOrDefault(Capacities.MEMORY_MIB, 0L))
                    .sum();
            only(rows, Fixture.class)
                    .filter(fixture -> fixture.getFacts() instanceof QuotaFacts)
                    .forEach(quota -> assertThat(held)
                            .isLessThanOrEqualTo(((QuotaFacts) quota.getFacts())
                                    .getLimits()
                                    .get(0)
                                    .getAmount()));
        }
        demand.getAsks()
                .forEach(ask -> assertThat(grants.stream()
                                .filter(grant -> grant.getContainer() == ask.getContainer())
                                .map(Grant::getDevice))
                        .hasSize(ask.getCount())
                        .doesNotHaveDuplicates());
        for (Grant grant : grants) {
            DeviceRow device = only(rows, DeviceRow.class)
                    .filter(row -> row.getNode().equals(node)
                            && row.getDevice().getId().equals(grant.getDevice()))
                    .findAny()
                    .orElseThrow();
            assertThat(device.getSignals()).isEmpty();
            device.getDevice()
                    .getCapacity()
                    .forEach((name, capacity) -> assertThat(holders.stream()
                                    .flatMap(pod -> pod.getHolding().getGrants().stream())
                                    .filter(other -> other.getDevice().equals(grant.getDevice()))
                                    .mapToLong(other -> other.getAmounts().getOrDefault(name, 0L))
                                    .sum())
                            .as("%s of %s after %s", name, grant.getDevice(), placed)
                            .isLessThanOrEqualTo(capacity));
        }
    }

    private static <T> Stream<T> only(List<SpecificRecord> rows, Class<T> type) {
        return rows.stream().filter(type::isInstance).map(type::cast);
    }

    /** The rows, and all that is derived from them. */
    private static Set<Object> describe(ClusterState state) {
        Set<Object> facts = new HashSet<>(state.rows());
        facts.add(
                List.of(state.pendingPods(), state.deviceCount(), state.usage().repulsions()));
        for (NodeState node : state.nodeList()) {
            facts.add(List.of(
                    node.name(), node.used("cpu"), node.used(Model.GPU), node.hasUnknownHolder(), node.holders()));
            node.devices()
                    .values()
                    .forEach(device -> facts.add(List.of(
                            node.name(),
                            device.id(),
                            device.used(Capacities.SLOTS),
                            device.used(Capacities.MEMORY_MIB),
                            device.used(Capacities.CORES))));
        }
        return facts;
    }
}
