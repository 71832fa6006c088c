package dev.berth.core;

import static dev.berth.core.Model.countedNode;
import static dev.berth.core.Model.demand;
import static dev.berth.core.Model.listedNode;
import static dev.berth.core.Model.pod;
import static dev.berth.core.Model.running;
import static dev.berth.core.Model.share;
import static dev.berth.core.Model.whole;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.place.Explanation;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Outcome;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.state.Fixtures;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Comparison;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.Inventory;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.NodeTaint;
import dev.berth.schemas.ObserveFixture;
import dev.berth.schemas.ObserveNode;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.Pick;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodTerm;
import dev.berth.schemas.QuotaFacts;
import dev.berth.schemas.QuotaLimit;
import dev.berth.schemas.Rule;
import dev.berth.schemas.Selection;
import dev.berth.schemas.TaintToleration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlacerTest {
    private final TestLedger ledger = new TestLedger();

    private Outcome outcome(PodFacts pod) {
        return new Placer(ledger.state()).place(Shape.of(ledger.state(), pod));
    }

    private String where(PodFacts pod) {
        Outcome outcome = outcome(pod);
        return outcome instanceof Fit fit
                ? fit.node().name()
                        + Fit.picks(pod.getDemand(), fit.grants()).stream()
                                .map(picks ->
                                        picks.stream().map(Pick::getDevice).toList())
                                .toList()
                : ((Explanation) outcome).message();
    }

    private void addNode(String name, boolean cordoned, NodeTaint... taints) {
        ObserveNode node = listedNode(name, 1000);
        NodeFacts facts = new NodeFacts(
                name,
                Map.of("host", name, "zone", "z"),
                List.of(taints),
                cordoned,
                node.getNode().getAllocatable(),
                true,
                Map.of(),
                List.of(),
                List.of(),
                Map.of());
        ledger.ingest(new ObserveNode(facts, Inventory.LISTED, node.getDevices(), null, Map.of()));
    }

    private static PodFacts choosy(Map<String, String> selector, TaintToleration... tolerations) {
        List<Rule> rules = selector.entrySet().stream()
                .map(each -> new Rule(each.getKey(), Comparison.IN, List.of(each.getValue())))
                .toList();
        return pod(
                "p",
                Demand.newBuilder(demand(1))
                        .setNodes(new Selection(List.of(rules)))
                        .setTolerations(List.of(tolerations))
                        .build());
    }

    @Test
    void aShareGoesToTheFullestCardAndAGpuLessPodAwayFromIdleGpus() {
        ledger.ingest(listedNode("m", 1000), listedNode("n", 1000, 1000), countedNode("plain", 0));
        ledger.ingest(running(pod("x", share(0, 1, 500, 0)), "n", "b", 500, 0));

        assertThat(where(pod("p", share(0, 1, 500, 0)))).isEqualTo("n[[b]]");
        assertThat(where(pod("p", whole(0, 1)))).isEqualTo("m[[a]]");
        assertThat(where(pod("p"))).isEqualTo("plain[]");
    }

    @Test
    void theSearchBacksUpWhenTheTightestCardIsNeededByALaterContainer() {
        ledger.ingest(listedNode("n", 500, 300));

        assertThat(where(pod("p", share(0, 1, 250, 0), share(1, 1, 250, 0), share(2, 1, 300, 0))))
                .isEqualTo("n[[a], [a], [b]]");
    }

    @Test
    void aSearchWithTooManyChoicesGivesUpAndSaysSo() {
        ledger.ingest(listedNode("n", LongStream.range(1000, 1012).toArray()));

        Ask[] thirteen = IntStream.range(0, 13)
                .mapToObj(container -> share(container, 1, 600, 0))
                .toArray(Ask[]::new);

        assertThat(where(pod("p", thirteen))).contains("the search for cards hit its limit");
        Ask[] tooMuch = IntStream.range(0, 13)
                .mapToObj(container -> share(container, 1, 990, 0))
                .toArray(Ask[]::new);
        assertThat(where(pod("p", tooMuch))).contains("short of GPU memory");
    }

    @ParameterizedTest
    @CsvSource({
        "0, 100, 'without an idle card for exclusive use'",
        "100, 0, 'short of GPU cores'",
        "60, 50, 'short of GPU cores'",
        "60, 40, 'n[[a]]'",
        "60, 0, 'n[[a]]'"
    })
    void coresFollowHamisRules(long held, long asked, String expected) {
        ledger.ingest(listedNode("n", 1000), running(pod("x", share(0, 1, 1, held)), "n", "a", 1, held));

        assertThat(where(pod("p", share(0, 1, 1, asked)))).contains(expected);
    }

    @Test
    void aCardHasOnlySoManySlots() {
        ledger.ingest(new ObserveNode(
                Model.facts("n", 8), Inventory.LISTED, List.of(Model.card("a", 1000, true)), null, Map.of()));
        IntStream.range(0, 4).forEach(i -> ledger.ingest(running(pod("x" + i, share(0, 1, 2, 0)), "n", "a", 2, 0)));

        assertThat(where(pod("p", share(0, 1, 2, 0)))).contains("short of GPU slots");
    }

    @Test
    void aSpentQuotaIsTheReasonEvenWhenTheCardsAreFullToo() {
        ledger.ingest(listedNode("n", 1000), running(pod("x", whole(0, 1)), "n", "a", 1000, 0));
        QuotaLimit limit = new QuotaLimit(Model.GPU, Capacities.MEMORY_MIB, 1500L, "gpumem");
        ledger.ingest(new ObserveFixture(
                new Fixture(Fixtures.quotaKey("team", "q"), new QuotaFacts("team", "q", List.of(limit)))));

        assertThat(Stream.of(whole(0, 1), share(0, 1, 501, 0), share(0, 1, 500, 0))
                        .map(ask -> ((Explanation) outcome(pod("p", ask))).reason()))
                .containsExactly("QuotaExceeded", "QuotaExceeded", "Unschedulable");
    }

    @Test
    void countedGpusAreNeverShared() {
        ledger.ingest(countedNode("n", 2));

        assertThat(where(pod("p", share(0, 1, 100, 0)))).contains("offering whole GPUs only");
        assertThat(where(pod("p", whole(0, 1), whole(1, 1)))).isEqualTo("n[[#1], [#2]]");
    }

    @Test
    void theMessageAccountsForEveryNode() {
        ledger.ingest(listedNode("two", 1000, 1000), countedNode("none-1", 0), countedNode("none-2", 0));
        addNode("tainted", false, new NodeTaint("team", "a", "NoSchedule"));

        assertThat(where(pod("p", share(0, 4, 100, 0))))
                .isEqualTo("0/4 nodes are available: 2 without GPUs, 1 with 2 cards where 4 distinct cards are needed,"
                        + " 1 with the untolerated taint team.");
    }

    @ParameterizedTest
    @CsvSource(
            nullValues = "any",
            value = {
                "team, a, NoExecute, true", "team, any, '', true", "'', any, '', true",
                "team, b, NoExecute, false", "team, a, NoSchedule, false", "other, any, '', false"
            })
    void aTaintNeedsAMatchingToleration(String key, String value, String effect, boolean fits) {
        addNode("n", false, new NodeTaint("team", "a", "NoExecute"), new NodeTaint("soft", "", "PreferNoSchedule"));

        assertThat(outcome(choosy(Map.of(), new TaintToleration(key, value, effect))) instanceof Fit)
                .isEqualTo(fits);
    }

    @Test
    void cordonsSelectorsAndResourcesAreHonoured() {
        addNode("m", true);
        addNode("n", false);

        assertThat(where(choosy(Map.of("host", "m")))).contains("1 cordoned", "1 not matching the node selector");
        assertThat(where(
                        choosy(Map.of("host", "m"), new TaintToleration("node.kubernetes.io/unschedulable", null, ""))))
                .isEqualTo("m[]");
        assertThat(where(pod("p", demand(8001)))).contains("1 short of cpu");
        IntStream.range(0, 16).forEach(i -> ledger.ingest(new ObservePod(pod("x" + i), "n", null)));
        assertThat(where(pod("p"))).contains("1 short of pods");
    }

    @ParameterizedTest
    @CsvSource({
        "host, team, web, true, n[]",
        "zone, team, web, true, 2 barred",
        "zone, other, web, true, m[]",
        "zone, team, db, true, m[]",
        "zone, team, db, false, 2 barred"
    })
    void aPlacedPodsAntiAffinityBindsPodsThatDeclareNone(
            String key, String namespace, String app, boolean wanted, String expected) {
        addNode("m", false);
        addNode("n", false);
        Selection labels = new Selection(
                List.of(List.of(new Rule("app", wanted ? Comparison.IN : Comparison.NOT_IN, List.of(app)))));
        PodTerm term = new PodTerm(labels, List.of(namespace), Selections.NONE, key);
        ledger.ingest(new ObservePod(
                pod(
                        "x",
                        Demand.newBuilder(demand(0))
                                .setAntiAffinity(List.of(term))
                                .build()),
                "m",
                null));

        assertThat(where(pod("p"))).contains(expected);
    }
}
