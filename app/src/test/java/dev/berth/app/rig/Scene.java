package dev.berth.app.rig;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.Pods;
import dev.berth.kube.hami.HamiSettings;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** One test's namespace and pool of nodes. Its pods select the pool, so tests can share a stage. */
public final class Scene {
    public static final int CARD_MIB = 81920;

    static final String SPARE_NODE = "spare";

    private static final String POOL = "pool";

    private final Stage stage;
    private final KubernetesClient admin;
    private final String name;
    private final Plugin plugin;
    private int markers;

    Scene(Stage stage, String name, Plugin plugin) {
        this.stage = stage;
        this.admin = stage.plane().admin();
        this.name = name;
        this.plugin = plugin;
        admin.resource(new NamespaceBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .endMetadata()
                        .build())
                .create();
    }

    public String namespace() {
        return name;
    }

    public String nodeName(String node) {
        return name + "-" + node;
    }

    public String card(String node, int index) {
        return MockNode.cardId(nodeName(node), index);
    }

    public MockNode node(String node) {
        return new MockNode(nodeName(node), plugin).label(POOL, name);
    }

    public Node addNode(String node, int cards) {
        MockNode mock = node(node).cards(cards, CARD_MIB);
        Node created = create(mock.build());
        if (plugin == Plugin.DRA) {
            create(mock.slice());
        }
        return created;
    }

    public MockPod pod(String pod) {
        return new MockPod(name, pod).spec(spec -> spec.addToNodeSelector(POOL, name));
    }

    public Pod create(MockPod pod) {
        return create(pod.build());
    }

    public <T extends HasMetadata> T create(T object) {
        return admin.resource(object).create();
    }

    /** Creates a manifest's objects, with the scene's name in place of each "SCENE". */
    public List<HasMetadata> apply(String manifest) {
        return stage.plane().apply(manifest.replace("SCENE", name));
    }

    public Pod createWhole(String pod) {
        return create(pod(pod).share(CARD_MIB));
    }

    /** Creates that many pods at the same moment. */
    public List<Pod> burst(String prefix, int count, UnaryOperator<MockPod> shape) {
        List<Pod> pods = IntStream.range(0, count)
                .mapToObj(i -> shape.apply(pod(prefix + "-" + i)).build())
                .toList();
        stage.plane().createAll(pods);
        return pods;
    }

    public Pod read(Pod pod) {
        return admin.resource(pod).require();
    }

    public Node read(Node node) {
        return admin.resource(node).require();
    }

    public void forceDelete(Pod pod) {
        admin.resource(pod).withGracePeriod(0).delete();
    }

    public void setPhase(Pod pod, String phase) {
        stage.plane().merge(pod, "status", "{\"status\":{\"phase\":\"" + phase + "\"}}");
    }

    public void annotate(HasMetadata object, String key, String value) {
        Map<String, Object> metadata = Map.of("annotations", Collections.singletonMap(key, value));
        stage.plane().merge(object, "", new JsonMapper().writeValueAsString(Map.of("metadata", metadata)));
    }

    /** Waits until the pod runs and, on a HAMi node, checks that each container got its own cards. */
    public Pod awaitRunning(Pod pod) {
        Waiting.eventually(
                () -> assertThat(Pods.phase(read(pod))).as(() -> explain(pod)).isNotEqualTo("Pending"));
        Pod running = read(pod);
        assertThat(Pods.phase(running)).as(() -> explain(pod)).isEqualTo("Running");
        if (plugin.isHami() && HamiSettings.DEFAULTS.wantsCards(running)) {
            assertThat(stage.kubelets().gotItsOwnCards(running))
                    .as(() -> explain(pod))
                    .isTrue();
        }
        return running;
    }

    /** Waits until just that many of the pods run and the rest wait, and returns those that run. */
    public List<Pod> awaitRunning(int count, List<Pod> pods) {
        Waiting.eventually(() ->
                assertThat(bound(pods)).as(() -> stage.berth().child().output()).hasSizeGreaterThanOrEqualTo(count));
        List<Pod> running = bound(pods).stream().map(this::awaitRunning).toList();
        Set<String> keys = running.stream().map(Pods::key).collect(Collectors.toSet());
        assertWaiting(pods.stream().filter(pod -> !keys.contains(Pods.key(pod))).toList());
        assertThat(running).hasSize(count);
        return running;
    }

    /** Returns the pod's {@code PodScheduled} condition. */
    public PodCondition assertWaiting(Pod pod) {
        assertWaiting(List.of(pod));
        return condition(read(pod)).orElseThrow();
    }

    public void awaitReason(Pod pod, String part) {
        Waiting.eventually(() -> assertThat(
                        condition(read(pod)).map(PodCondition::getMessage).orElse(""))
                .as(() -> explain(pod))
                .contains(part));
    }

    /** By pod name. */
    public Map<String, JsonNode> allocations() {
        return stage.berth().list("allocations?namespace=" + name).stream()
                .collect(Collectors.toMap(item -> item.path("pod").asString(), item -> item));
    }

    public List<JsonNode> devices(String node) {
        return stage.berth().list("devices?node=" + nodeName(node));
    }

    /** Returns once Berth has acted on every pod change so far: a pod created after them has been through it. */
    public void settle() {
        Pod marker = create(
                new MockPod(name, "marker-" + ++markers).container(Map.of()).pinTo(SPARE_NODE));
        Waiting.eventually(() ->
                assertThat(Pods.nodeOf(read(marker))).as(() -> explain(marker)).isNotNull());
    }

    private void assertWaiting(List<Pod> pods) {
        pods.forEach(pod -> Waiting.eventually(
                () -> assertThat(condition(read(pod))).as(() -> explain(pod)).isPresent()));
        settle();
        Set<String> holders = allocations().keySet();
        for (Pod pod : pods) {
            assertThat(condition(read(pod)).orElseThrow().getStatus())
                    .as(() -> explain(pod))
                    .isEqualTo("False");
            assertThat(holders).doesNotContain(pod.getMetadata().getName());
        }
    }

    private List<Pod> bound(List<Pod> pods) {
        Set<String> keys = pods.stream().map(Pods::key).collect(Collectors.toSet());
        return admin.pods().inNamespace(name).list().getItems().stream()
                .filter(pod -> keys.contains(Pods.key(pod)) && Pods.nodeOf(pod) != null)
                .toList();
    }

    private static Optional<PodCondition> condition(Pod pod) {
        return pod.getStatus().getConditions().stream()
                .filter(each -> each.getType().equals("PodScheduled"))
                .findFirst();
    }

    private String explain(Pod pod) {
        Pod live = read(pod);
        return Pods.key(live) + " " + live.getMetadata().getAnnotations() + " " + live.getStatus() + "\n"
                + stage.berth().child().output();
    }
}
