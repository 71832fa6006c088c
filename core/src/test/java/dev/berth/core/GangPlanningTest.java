package dev.berth.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.plan.Clearing;
import dev.berth.core.plan.Victims;
import dev.berth.core.state.DeviceState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.HoldRoom;
import dev.berth.schemas.Membership;
import dev.berth.schemas.PlaceGang;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PlacementRejected;
import dev.berth.schemas.PodFacts;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
import java.util.Random;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.avro.specific.SpecificRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class GangPlanningTest {
    private final Ganging cluster = new Ganging().put("east", 2, "", null).put("west", 2, "", null);

    @Test
    void takesTheLowestTierAndTheTightestSwitch() {
        cluster.leaf("a", "east", 8, 8, 8, 8)
                .leaf("b", "east", 8)
                .leaf("c", "west", 8, 8, 8)
                .leaf("d", "west", 8);

        assertThat(cluster.run(cluster.gang("g", 2, 2, 8, null, 0))).containsExactly("c0", "c1");
        assertThat(cluster.run(cluster.gang("h", 5, 5, 8, null, 0))).containsExactly("a0", "a1", "a2", "a3", "b0");
    }

    @Test
    void keepsNeighbouringRanksOnOneNodeAndUnderOneLeaf() {
        cluster.leaf("a", "east", 8).leaf("b", "east", 8, 8).leaf("c", "east", 8, 8, 8);

        assertThat(cluster.run(cluster.gang("g", 8, 8, 4, 2, 0)))
                .containsExactly("c0", "c0", "c1", "c1", "c2", "c2", "a0", "a0");
    }

    @Test
    void placesAsManyAsFitIfThoseAreEnough() {
        cluster.leaf("a", "east", 8, 8).leaf("b", "east", 8, 8, 8);

        assertThat(cluster.run(cluster.gang("g", 6, 4, 8, 1, 0))).isEmpty();
        assertThat(cluster.run(cluster.gang("h", 6, 2, 8, 1, 0))).containsExactly("b0", "b1", "b2");
    }

    @Test
    void theLedgerRefusesAPartOfAGangAndOneThatSpansTooMuch() {
        cluster.leaf("a", "east", 1, 1).leaf("b", "east", 1);
        cluster.gang("g", 2, 2, 1, 1, 0);

        assertThat(cluster.ledger().schedule(Model.place("g-0", 1, "a0", "#1")).toString())
                .contains("short of members");
        assertThat(cluster.ledger()
                        .schedule(new PlaceGang(
                                List.of(Model.place("g-0", 2, "a0", "#1"), Model.place("g-1", 2, "b0", "#1"))))
                        .toString())
                .contains("span a switch");
        assertThat(cluster.ledger()
                        .schedule(new PlaceGang(
                                List.of(Model.place("g-0", 3, "a0", "#1"), Model.place("g-1", 3, "a0", "#1")))))
                .hasSize(2)
                .allMatch(PlacementRejected.class::isInstance);
        assertThat(cluster.state().pods()).allMatch(row -> row.getHolding() == null);

        PlaceGang sound = new PlaceGang(List.of(Model.place("g-0", 4, "a0", "#1"), Model.place("g-1", 4, "a1", "#1")));
        assertThat(cluster.ledger().schedule(sound, sound)).hasSize(2).allMatch(Placed.class::isInstance);
    }

    @Test
    void evictsAGangNotBelowItsMinimumOrElseWhole() {
        cluster.leaf("a", "east", 8, 8, 8);
        cluster.run(cluster.gang("g", 3, 2, 8, null, 0));

        assertThat(cluster.preempt(List.of(cluster.waiting("first", 9, null, Model.whole(0, 8)))))
                .hasSize(1);
        assertThat(cluster.preempt(List.of(cluster.waiting("second", 9, null, Model.whole(0, 8)))))
                .hasSize(2);
    }

    @Test
    void theLedgerRefusesToEvictForAnEqualOrToBreakUpAGang() {
        cluster.leaf("a", "east", 1, 1);
        cluster.run(cluster.gang("g", 2, 2, 1, null, 5));
        cluster.waiting("equal", 5, null, Model.whole(0, 1));
        cluster.waiting("high", 6, null, Model.whole(0, 1));

        assertThat(cluster.ledger()
                        .schedule(
                                new HoldRoom(List.of(Model.place("equal", 1, "a0", "#1")), List.of("g-0", "g-1"), true),
                                new HoldRoom(List.of(Model.place("high", 1, "a0", "#1")), List.of("g-0"), true)))
                .hasSize(2)
                .allMatch(PlacementRejected.class::isInstance);
    }

    @Test
    void aPromiseLapsesWithTheSwitchThatItSpans() {
        cluster.leaf("a", "east", 1).leaf("b", "east", 1);
        cluster.run(cluster.gang("low", 2, 2, 1, null, 0));
        List<PodFacts> high = cluster.gang("high", 2, 2, 1, 2, 9);
        assertThat(cluster.preempt(high)).hasSize(2);

        cluster.put("east", 2, "", "down");

        assertThat(cluster.planner().promisesStand(high)).isFalse();
    }

    static LongStream seeds() {
        return LongStream.range(0, 150);
    }

    /** Beside a count of what each switch's nodes could take. */
    @ParameterizedTest
    @MethodSource("seeds")
    void aGangIsPlacedIfAndOnlyIfSomeSwitchHasRoomAndThenAtTheLowestTier(long seed) {
        Random random = new Random(seed);
        List<String> leaves = List.of("a", "b", "c", "d");
        leaves.forEach(leaf -> cluster.leaf(
                leaf,
                leaf.compareTo("c") < 0 ? "east" : "west",
                random.ints(1 + random.nextInt(3), 1, 9).toArray()));
        boolean eastDown = random.nextInt(3) == 0;
        cluster.put("east", 2, "", eastDown ? "down" : null);
        for (int i = 0; i < 6; i++) {
            int size = 2 + random.nextInt(5);
            int gpus = 1 + random.nextInt(4);
            Integer tier = Arrays.asList(1, 2, null).get(random.nextInt(3));
            List<List<String>> domains = List.<List<String>>of(
                            leaves,
                            eastDown ? List.of("cd") : List.of("ab", "cd"),
                            eastDown ? List.of() : List.of("abcd"))
                    .subList(0, tier == null ? 3 : tier);
            List<String> lowest = domains.stream()
                    .map(ofTier -> ofTier.stream()
                            .filter(domain -> room(domain, gpus) >= size)
                            .toList())
                    .filter(fitting -> !fitting.isEmpty())
                    .findFirst()
                    .orElse(List.of());

            List<String> nodes = cluster.run(cluster.gang("g" + i, size, size, gpus, tier, 0));

            assertThat(nodes).hasSize(lowest.isEmpty() ? 0 : size);
            assertThat(lowest.isEmpty()
                            || lowest.stream()
                                    .anyMatch(domain ->
                                            nodes.stream().allMatch(node -> domain.indexOf(node.charAt(0)) >= 0)))
                    .isTrue();
        }
    }

    /** Beside every set of victims. */
    @ParameterizedTest
    @MethodSource("seeds")
    void evictsTheFewestSharesKeepsTheRoomAndThenFits(long seed) {
        Random random = new Random(seed);
        cluster.ledger().ingest(Model.listedNode("m", 100, 100), Model.listedNode("n", 100));
        IntStream.range(0, 9)
                .forEach(i -> cluster.run(List.of(cluster.waiting(
                        "p" + i, random.nextInt(7), null, Model.share(0, 1, 10 + random.nextInt(40), 0)))));
        int wanted = 40 + random.nextInt(70);
        List<PodFacts> high = List.of(cluster.waiting("high", 5, null, Model.share(0, 1, wanted, 0)));
        OptionalInt fewest = cluster.state().nodeList().stream()
                .flatMap(node -> node.devices().values().stream())
                .flatMapToInt(card -> victimsFor(card, wanted).stream())
                .min();
        List<SpecificRecord> before = cluster.state().rows();

        Clearing clearing = cluster.planner().makeRoom(high, Victims.Means.EVICTION, Set.of());
        assertThat(clearing == null ? 0 : clearing.leaving().size()).isEqualTo(fewest.orElse(0));
        assertThat(cluster.state().rows()).containsExactlyInAnyOrderElementsOf(before);
        if (fewest.orElse(0) > 0) {
            List<String> victims = cluster.preempt(high);
            assertThat(victims).hasSize(fewest.getAsInt());
            cluster.end(victims);
            IntStream.range(0, 12)
                    .forEach(i -> cluster.run(List.of(cluster.waiting("late" + i, 5, null, Model.share(0, 1, 20, 0)))));
            assertThat(cluster.run(high)).hasSize(1);
            assertThat(cluster.state().promised()).isEmpty();
        }
    }

    @Test
    void sparesAnEarlierVictimThatTheEvictionOfAGangMakesNeedless() {
        cluster.leaf("a", "east", 8, 8, 8);
        cluster.run(List.of(cluster.waiting("solo", 0, null, Model.whole(0, 8))));
        cluster.run(cluster.gang("v", 2, 2, 8, null, 0));

        assertThat(cluster.preempt(cluster.gang("g", 2, 2, 8, null, 9))).containsExactlyInAnyOrder("v-0", "v-1");
    }

    @Test
    void evictsNobodyWhileSomeSwitchHasRoom() {
        cluster.leaf("a", "east", 8, 8).leaf("b", "east", 8, 8);
        cluster.run(cluster.gang("v", 2, 2, 8, 1, 0));

        assertThat(cluster.preempt(cluster.gang("g", 2, 2, 8, 1, 9))).isEmpty();
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aGangOfSeveralShapesIsPlacedOnceItsVictimsHaveLeft(long seed) {
        Random random = new Random(seed);
        cluster.leaf("a", "east", 5, 6).leaf("b", "east", 4).ledger().ingest(Model.listedNode("m", 100, 100));
        Supplier<Ask> ask = () -> random.nextBoolean()
                ? Model.whole(0, 1 + random.nextInt(4))
                : Model.share(0, 1, 20 + random.nextInt(60), 0);
        IntStream.range(0, 14)
                .forEach(i -> cluster.run(List.of(cluster.waiting("p" + i, random.nextInt(6), null, ask.get()))));
        cluster.gang("g", 0, 4, 0, null, 0);
        List<PodFacts> gang = IntStream.range(0, 4)
                .mapToObj(rank -> cluster.waiting("g" + random.nextInt(), 5, new Membership("g", "", rank), ask.get()))
                .toList();
        List<String> victims = cluster.run(gang).isEmpty() ? cluster.preempt(gang) : null;

        if (victims != null) {
            cluster.end(victims);
            assertThat(cluster.run(gang)).hasSize(4);
        }
        assertThat(cluster.state().promised()).isEmpty();
    }

    private long room(String leaves, int gpus) {
        return cluster.state().nodeList().stream()
                .filter(node -> leaves.indexOf(node.name().charAt(0)) >= 0)
                .mapToLong(node -> (node.allocatable(Model.GPU) - node.used(Model.GPU)) / gpus)
                .sum();
    }

    /** On one card the largest shares free the most, and any frees a slot. */
    private static OptionalInt victimsFor(DeviceState card, int wanted) {
        List<Long> shares = card.node().holders().values().stream()
                .filter(row -> row.getPod().getPriority() < 5)
                .map(row -> row.getHolding().getGrants().get(0))
                .filter(grant -> grant.getDevice().equals(card.id()))
                .map(grant -> grant.getAmounts().get(Capacities.MEMORY_MIB))
                .sorted(Comparator.reverseOrder())
                .toList();
        return IntStream.rangeClosed(0, shares.size())
                .filter(gone -> card.used(Capacities.SLOTS) - gone < card.capacity(Capacities.SLOTS)
                        && card.used(Capacities.MEMORY_MIB)
                                        - shares.stream()
                                                .limit(gone)
                                                .mapToLong(Long::longValue)
                                                .sum()
                                        + wanted
                                <= card.capacity(Capacities.MEMORY_MIB))
                .findFirst();
    }
}
