package dev.berth.kube;

import static dev.berth.kube.HamiSamples.CONFIG;
import static dev.berth.kube.HamiSamples.FOUR_CARDS;
import static dev.berth.kube.HamiSamples.PROFILES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.core.Demands;
import dev.berth.core.Selections;
import dev.berth.core.place.Checks;
import dev.berth.core.place.Explanation;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Outcome;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.state.ClusterState;
import dev.berth.kube.hami.HamiCards;
import dev.berth.kube.hami.HamiDecision;
import dev.berth.kube.hami.HamiSettings;
import dev.berth.kube.health.Position;
import dev.berth.kube.read.NodeReader;
import dev.berth.kube.read.PodReader;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.Demand;
import dev.berth.schemas.DeviceRow;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import dev.berth.schemas.Inventory;
import dev.berth.schemas.NodeRow;
import dev.berth.schemas.ObserveNode;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.NodeStatusBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** From a node's and a pod's annotations, through placement, to the decision that the plugin reads. */
class HamiLanguageTest {
    private static final String SMALL = "nvidia.com/gpu: 1, nvidia.com/gpumem: 100";

    private final ClusterState state = new ClusterState();
    private Remit remit;
    private int pods;

    @BeforeEach
    void useTheSettingsAbove() throws Unreadable {
        configure(CONFIG);
    }

    private void configure(String yaml) throws Unreadable {
        remit = new Remit(List.of("berth"), Selections.ALL, HamiSettings.parse(yaml), Policies.DEFAULT);
    }

    private void node(
            String name, Map<String, String> annotations, Map<String, String> labels, Map<String, String> counts) {
        Map<String, Quantity> allocatable = new HashMap<>(Map.of("pods", new Quantity("99")));
        counts.forEach((resource, count) -> allocatable.put(resource, new Quantity(count)));
        Node node = new NodeBuilder()
                .withMetadata(new ObjectMetaBuilder()
                        .withName(name)
                        .withAnnotations(annotations)
                        .withLabels(labels)
                        .build())
                .withStatus(new NodeStatusBuilder().withAllocatable(allocatable).build())
                .build();
        ObserveNode report = (ObserveNode) new NodeReader(remit, new Catalog() {})
                .read(node, Position.NONE)
                .command();
        assertThat(report.getProblem()).isNull();
        state.put(new NodeRow(name, report.getNode(), report.getInventory() == Inventory.LISTED, Map.of(), null));
        report.getDevices().forEach(card -> state.put(new DeviceRow(name, card.getDevice(), Map.of())));
    }

    private void hamiNode(String name, String register) {
        node(
                name,
                Map.of(HamiCards.REGISTER, register),
                Map.of(),
                Map.of("nvidia.com/gpu", "40", "example.com/card", "40"));
    }

    /** Places a pod of one container, and returns its decision, or its reason for waiting under the key "waits". */
    private Map<String, String> place(String annotations, String limits) {
        Pod pod = new KubernetesSerialization().unmarshal("""
                metadata: {name: p%d, namespace: team, uid: u%1$d, resourceVersion: "1", creationTimestamp: "2027-01-01T00:00:00Z", annotations: {%s}}
                spec: {containers: [{name: c, resources: {limits: {%s}, requests: {%3$s}}}]}
                """.formatted(++pods, annotations, limits), Pod.class);
        PodReader reader = new PodReader(remit, new Catalog() {});
        PodFacts facts = ((ObservePod) reader.read(pod).command()).getPod();
        Shape shape = Shape.of(state, facts);
        Outcome outcome = new Placer(state).place(shape);
        if (!(outcome instanceof Fit fit)) {
            return Map.of("waits", ((Explanation) outcome).message());
        }
        assertThat(new Checks(state, shape).verify(fit.node(), Fit.picks(facts.getDemand(), fit.grants()), List.of()))
                .as("the ledger agrees")
                .isEqualTo(fit);
        Holding holding = fit.reservation(Instant.EPOCH);
        state.put(new PodRow(facts, 1L, holding, null));
        if (holding.getCertainty() == Certainty.COUNTED) {
            return Map.of("counted", fit.grants().get(0).getDevice());
        }
        Map<String, String> decision =
                HamiDecision.write(pod, holding, remit.hami(), Instant.EPOCH).annotations();
        pod.getMetadata().getAnnotations().putAll(decision);
        pod.getSpec().setNodeName(holding.getNode());
        assertThat(((ObservePod) reader.read(pod).command()).getGrants())
                .as("the decision reads back")
                .isEqualTo(fit.grants());
        return decision;
    }

    private String cards(String annotations, String limits) {
        Map<String, String> decision = place(annotations, limits);
        return decision.containsKey("waits")
                ? decision.get("waits")
                : decision.get(HamiDecision.ALLOCATED).replaceAll(",NVIDIA[^:]*:;?", "");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            nvidia.com/use-gputype: "t4, H100"                                   | 1 | c
            nvidia.com/use-gputype: A10                                          | 2 | ab
            nvidia.com/use-gputype: A10, nvidia.com/nouse-gputype: a100          | 1 | b
            nvidia.com/use-gpuuuid: " d ,b", nvidia.com/nouse-gpuuuid: b         | 1 | d
            nvidia.com/vgpu-mode: mps                                            | 1 | b
            nvidia.com/numa-bind: "true"                                         | 2 | bc
            nvidia.com/numa-bind: "true"                                         | 3 | 0/1 nodes are available: 1 short of cards with one numa.
            nvidia.com/use-gputype: H100                                         | 1 | 0/1 nodes are available: 1 short of cards of the model asked for.
            """)
    void rulesChooseTheCards(String annotations, int count, String expected) {
        hamiNode("n", FOUR_CARDS);

        assertThat(cards(annotations, "nvidia.com/gpumem: 100, nvidia.com/gpu: " + count))
                .isEqualTo(expected);
    }

    @Test
    void cardPoliciesPackSpreadOrKeepApart() {
        hamiNode("n", FOUR_CARDS);

        assertThat(Stream.of("", "binpack", "spread", "'numa,spread'", "mutex", "mutex")
                        .map(policy ->
                                cards("hami.io/gpu-scheduler-policy: " + (policy.isEmpty() ? "''" : policy), SMALL)))
                .containsExactly(
                        "a", "a", "b", "c", "d", "0/1 nodes are available: 1 without an idle card for exclusive use.");
    }

    @Test
    void nodePoliciesPackOrSpread() {
        hamiNode("m", FOUR_CARDS);
        hamiNode("n", FOUR_CARDS);

        assertThat(Stream.of("binpack", "binpack", "spread")
                        .map(policy -> place("hami.io/node-scheduler-policy: " + policy, SMALL)
                                .get(HamiDecision.NODE)))
                .containsExactly("m", "m", "n");
    }

    @Test
    void linksGiveSeveralCardsTheBestSetAndOneCardTheWorstPlace() {
        String scores = """
                [{"uuid":"a","score":{"b":30,"c":30,"d":30}},{"uuid":"b","score":{"a":30,"c":10,"d":420}},
                 {"uuid":"c","score":{"a":30,"b":10,"d":10}},{"uuid":"d","score":{"a":30,"b":420,"c":10}}]""";
        node(
                "n",
                Map.of(HamiCards.REGISTER, FOUR_CARDS, "hami.io/node-nvidia-score", scores),
                Map.of(),
                Map.of("nvidia.com/gpu", "40"));
        String aware = "hami.io/gpu-scheduler-policy: topology-aware";

        assertThat(cards(aware, SMALL)).isEqualTo("c");
        assertThat(cards(aware, "nvidia.com/gpu: 2")).isEqualTo("bd");
    }

    @Test
    void migUpTo29KeepsACardToOneGeometry() {
        hamiNode("n", "m,7,24576,100,NVIDIA-NVIDIA A30,0,true,0,mig:");

        assertThat(place("", "nvidia.com/gpu: 1, nvidia.com/gpumem: 7000"))
                .containsEntry(HamiDecision.ALLOCATED, "m[1-2],NVIDIA,12288,50:;")
                .doesNotContainKey(HamiDecision.MIG);
        assertThat(cards("", "nvidia.com/gpu: 2, nvidia.com/gpumem: 100")).isEqualTo("m[1-0]m[1-1]");
        assertThat(cards("", SMALL)).contains("without a free MIG slice");
    }

    @Test
    void migFrom210TakesTheSmallestProfileThatHasAPlace() {
        hamiNode("n", PROFILES);

        assertThat(place("", SMALL))
                .containsEntry(HamiDecision.ALLOCATED, "m,NVIDIA,5952,25:;")
                .containsEntry(
                        HamiDecision.MIG,
                        "[{\"containerIndex\":0,\"deviceIndex\":0,\"gpuUUID\":\"m\",\"profile\":\"1g.6gb\",\"placement\":{\"start\":3,\"size\":1}}]");
        assertThat(place("", "nvidia.com/gpu: 1, nvidia.com/gpumem: 6000").get(HamiDecision.MIG))
                .contains("2g.12gb", "\"start\":0,\"size\":2");
        assertThat(cards("", "nvidia.com/gpu: 2, nvidia.com/gpumem: 100")).contains("without a free MIG slice");
        assertThat(place("", SMALL).get(HamiDecision.MIG)).contains("\"start\":2");
    }

    @ParameterizedTest
    @CsvSource({"1g.6gb@0+1, 2", "0-1, 1", "'', 1"})
    void aMigCardThatIsOverbookedOrHeldInAnotherEncodingGrantsNothing(String slice, int holders) {
        hamiNode("n", PROFILES);
        Map<String, Long> amounts = new HashMap<>(Map.of("slots", 1L));
        if (!slice.isEmpty()) {
            amounts.putAll(Map.of("slices", 1L, slice.contains("@") ? "mig-0" : "mig-" + slice, 1L));
        }
        Demand nothing = Demands.plain(Map.of(), List.of(), List.of());
        Holding holding = new Holding(
                "n",
                List.of(new Grant(0, "nvidia.com/gpu", "m", slice, amounts, false)),
                Map.of(),
                Certainty.NAMED,
                Instant.EPOCH,
                true);
        IntStream.range(0, holders)
                .forEach(i -> state.put(new PodRow(
                        new PodFacts(
                                "h" + i,
                                "team",
                                "h" + i,
                                "",
                                Instant.EPOCH,
                                0,
                                Map.of(),
                                false,
                                nothing,
                                List.of(),
                                null,
                                true,
                                true),
                        0L,
                        holding,
                        null)));

        assertThat(cards("", SMALL)).contains("without a free MIG slice");
    }

    @Test
    void anEarlierContainerLeavesANumaNodeToTheOneThatNeedsIt() {
        hamiNode("n", "a,10,1000,100,T4,0,true:b,10,1000,100,T4,0,true:c,10,1000,100,T4,1,true:");
        Pod pod = new KubernetesSerialization().unmarshal("""
                metadata: {name: p, namespace: team, uid: u, creationTimestamp: "2027-01-01T00:00:00Z", annotations: {nvidia.com/numa-bind: "true"}}
                spec: {containers: [{name: one, resources: {limits: {nvidia.com/gpu: 1}}}, {name: two, resources: {limits: {nvidia.com/gpu: 2}}}]}
                """, Pod.class);
        PodFacts facts =
                ((ObservePod) new PodReader(remit, new Catalog() {}).read(pod).command()).getPod();

        assertThat(((Fit) new Placer(state).place(Shape.of(state, facts))).grants())
                .extracting(Grant::getDevice)
                .containsExactly("c", "a", "b");
    }

    @Test
    void wholeAscendCardsOfHuaweisOwnPluginAreCounted() {
        node("n", Map.of(), Map.of(), Map.of("huawei.com/Ascend910B3", "8"));

        assertThat(place("", "huawei.com/Ascend910B3: 2")).containsKey("counted");
        assertThat(place("", "huawei.com/Ascend910B3: 1, huawei.com/Ascend910B3-memory: 100")
                        .get("waits"))
                .contains("whole GPUs only");
    }

    @Test
    void theStockPluginsSharedAndMigResourcesAreCounted() {
        Map<String, String> labels = Map.of(
                "nvidia.com/gpu.product",
                "A100",
                "nvidia.com/gpu.count",
                "1",
                "nvidia.com/gpu.replicas",
                "4",
                "nvidia.com/gpu.memory",
                "40000",
                "nvidia.com/gpu.sharing-strategy",
                "mps",
                "nvidia.com/mig-3g.20gb.count",
                "1",
                "nvidia.com/mig-3g.20gb.memory",
                "19968");
        node("n", Map.of(), labels, Map.of("nvidia.com/gpu.shared", "4", "nvidia.com/mig-3g.20gb", "1"));

        assertThat(state.device("n", place("", "nvidia.com/gpu.shared: 1").get("counted"))
                        .device()
                        .getCapacity())
                .isEqualTo(Map.of("slots", 1L, "memoryMiB", 10000L, "cores", 25L));
        assertThat(state.device("n", place("", "nvidia.com/mig-3g.20gb: 1").get("counted"))
                        .device()
                        .getCapacity())
                .isEqualTo(Map.of("slots", 1L, "memoryMiB", 19968L, "cores", 42L));
        assertThat(place("", "nvidia.com/gpu.shared: 2").get("waits")).contains("one shared GPU at most");
        assertThat(place("", "nvidia.com/gpu: 1").get("waits")).contains("without nvidia.com/gpu");
    }

    @Test
    void aCountedUnitMeetsRulesOnItsModelButNoneOnItsId() {
        node("n", Map.of(), Map.of("nvidia.com/gpu.product", "Tesla-T4"), Map.of("nvidia.com/gpu", "2"));

        assertThat(place("nvidia.com/use-gputype: T4", "nvidia.com/gpu: 1")).containsKey("counted");
        assertThat(place("nvidia.com/nouse-gpuuuid: GPU-x", "nvidia.com/gpu: 1").get("waits"))
                .contains("short of cards of the id asked for");
    }

    @Test
    void settingsRenameScaleAndFillIn() throws Unreadable {
        configure(
                "\uFEFFnvidia:\r\n  resourceCountName: example.com/card\r\n  resourceMemoryName: example.com/mem\r\n  memoryFactor: \"10\"\r\n  defaultMemory: 300\r\n  defaultCores: 20\r\n");
        hamiNode("n", FOUR_CARDS);

        assertThat(place("", "example.com/card: 1, example.com/mem: 7"))
                .containsEntry(HamiDecision.ALLOCATED, "a,NVIDIA,70,20:;");
        assertThat(place("", "example.com/card: 1, nvidia.com/gpucores: 0"))
                .containsEntry(HamiDecision.ALLOCATED, "a,NVIDIA,300,0:;");
        assertThat(remit.hami().describe())
                .singleElement()
                .asString()
                .contains("example.com/mem", "memoryFactor 10", "defaultMemory 300");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "nvidia: {memoryFactor: 1.5}|memoryFactor is \"1.5\"",
                "nvidia: [|not valid YAML",
                "just text|not a YAML mapping",
                "vnpus: [{}]|lacks its commonWord"
            })
    void badSettingsAreRefusedByName(String yaml, String cause) {
        assertThatThrownBy(() -> configure(yaml)).hasMessageContaining(cause);
    }

    @Test
    void ascendSharesAreRoundedUpToTemplatesUnlessSoft() {
        String register =
                "[{\"id\":\"x\",\"count\":4,\"devmem\":60000,\"devcore\":20,\"type\":\"Ascend910B3\",\"health\":true}]";
        node(
                "n",
                Map.of("hami.io/node-register-Ascend910B3", register, "hami.io/node-handshake", "Deleted_"),
                Map.of(),
                Map.of("huawei.com/Ascend910B3", "4"));
        String part = "huawei.com/Ascend910B3: 1, huawei.com/Ascend910B3-memory: 20000";
        String soft = "huawei.com/vnpu-mode: hami-core";

        assertThat(place("", part))
                .containsEntry("hami.io/Ascend910B3-devices-allocated", "x,Ascend910B3,32768,0:;")
                .containsEntry("hami.io/Ascend910B3-devices-to-allocate", "x,Ascend910B3,32768,0:;")
                .containsEntry("huawei.com/Ascend910B3", "[{\"UUID\":\"x\",\"temp\":\"vir10\",\"memory\":32768}]")
                .doesNotContainKey(HamiDecision.ALLOCATED);
        assertThat(place("", part).get("waits")).contains("short of GPU memory");
        assertThat(place("", part + ", huawei.com/Ascend910B3-core: 30").get("waits"))
                .contains("needs the annotation");
        assertThat(place("", "huawei.com/Ascend910B3: 1, huawei.com/Ascend910B3-memory: 70000")
                        .get("waits"))
                .contains("than a card's 65536 MiB");
        assertThat(place(soft, part).get("waits")).contains("short of cards of the mode");

        node(
                "s",
                Map.of("hami.io/node-register-Ascend910B3", register, "hami-vnpu-core", "true"),
                Map.of(),
                Map.of("huawei.com/Ascend910B3", "4"));
        assertThat(place(soft, part + ", huawei.com/Ascend910B3-core: 30"))
                .containsEntry("huawei.com/Ascend910B3", "[{\"UUID\":\"x\",\"memory\":20000,\"core\":30}]");
    }
}
