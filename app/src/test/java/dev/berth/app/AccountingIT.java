package dev.berth.app;

import static dev.berth.app.rig.Scene.CARD_MIB;
import static dev.berth.app.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.Audit;
import dev.berth.app.rig.EachHamiVersion;
import dev.berth.app.rig.OnStage;
import dev.berth.app.rig.Scene;
import dev.berth.kube.Pods;
import dev.berth.kube.hami.HamiCards;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Scenarios of what is charged, what is refused and what is told, with HAMi's settings in its ConfigMap. */
class AccountingIT extends OnStage {
    private static final long MIB = 1 << 20;

    private Scene scene;

    @Override
    protected String manifest() {
        return """
                apiVersion: v1
                kind: ConfigMap
                metadata: {name: hami-scheduler-device, namespace: default}
                data: {device-config.yaml: "a tenant's, to be ignored"}
                ---
                apiVersion: v1
                kind: ConfigMap
                metadata: {name: hami-scheduler-device, namespace: kube-system}
                data:
                  device-config.yaml: |
                    nvidia: {defaultMemory: 2048}
                    vnpus:
                    - {commonWord: Ascend310P, resourceName: huawei.com/Ascend310P, resourceMemoryName: huawei.com/Ascend310P-memory,
                       memoryAllocatable: 21527, memoryCapacity: 24576, templates: [{name: vir01, memory: 3072}]}
                """;
    }

    @BeforeEach
    void newScene() {
        scene = stage().scene(Plugin.HAMI_2_10);
    }

    private long memoryUsed(String node) {
        return scene.devices(node).stream()
                .mapToLong(card -> card.path("memoryUsedMiB").asLong())
                .sum();
    }

    private HasMetadata quota(String name, long memoryMiB) {
        return scene.apply("""
                apiVersion: v1
                kind: ResourceQuota
                metadata: {name: %s, namespace: SCENE}
                spec: {hard: {limits.nvidia.com/gpumem: "%d"}}
                """.formatted(name, memoryMiB)).get(0);
    }

    private void awaitQuotaLimit(long memoryMiB) {
        eventually(() -> assertThat(sum("hami_resource_quota_limit", "namespace=\"" + scene.namespace() + "\""))
                .isEqualTo(memoryMiB));
    }

    private double sum(String metric, String label) {
        return stage().berth()
                .get("/metrics")
                .body()
                .lines()
                .filter(line -> line.startsWith(metric + "{") && line.contains(label))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                .sum();
    }

    @Test
    void r04PodPlacedByAnotherScheduler() {
        Node unplayed = scene.node("n1").cards(1, CARD_MIB).build();
        unplayed.getMetadata().getLabels().remove(Plugin.LABEL); // HAMi's plugin would fail a pod that has no decision.
        scene.create(unplayed);
        scene.addNode("n2", 1);
        eventually(() -> assertThat(scene.devices("n1")).isNotEmpty());
        Pod x = scene.create(scene.pod("x")
                .gpus(1)
                .spec(spec -> spec.withSchedulerName("other").withNodeName(scene.nodeName("n1"))));
        List<Pod> pods = scene.burst("pod", 2, pod -> pod.share(50000));

        Pod first = scene.awaitRunning(1, pods).get(0);
        assertThat(Pods.nodeOf(first)).isEqualTo(scene.nodeName("n2"));
        assertThat(memoryUsed("n1")).isEqualTo(CARD_MIB);
        assertThat(scene.read(x)).isEqualTo(x);
        assertThat(stage().berth().child().output()).contains(Pods.key(x) + " (schedulerName \"other\") was put on");

        scene.forceDelete(x);
        eventually(() -> assertThat(pods)
                .extracting(pod -> Pods.nodeOf(scene.read(pod)))
                .containsExactlyInAnyOrder(scene.nodeName("n1"), scene.nodeName("n2")));
        pods.forEach(scene::forceDelete);
    }

    @EachHamiVersion
    void r10InitContainersRunInTurn(Plugin plugin) {
        scene = stage().scene(plugin);
        scene.addNode("n1", 1);

        scene.awaitRunning(scene.create(scene.pod("a")
                .share(50000)
                .asInit(false)
                .share(50000)
                .asInit(false)
                .share(50000)
                .asInit(false)
                .share(20000)));
        assertThat(memoryUsed("n1")).isEqualTo(50000);

        scene.awaitRunning(scene.create(scene.pod("b").share(30000)));
        scene.assertWaiting(scene.create(scene.pod("c").share(10000)));
    }

    @Test
    void r11SidecarKeepsRunning() {
        scene.addNode("n1", 1);

        scene.awaitRunning(scene.create(scene.pod("a").share(30000).asInit(true).share(40000)));
        assertThat(memoryUsed("n1")).isEqualTo(70000);

        scene.awaitRunning(scene.create(scene.pod("b").share(11920)));
        scene.assertWaiting(scene.create(scene.pod("c").share(1000)));
    }

    @Test
    void r13aBusyNodeLosesCountedGpus() {
        scene = stage().scene(Plugin.STOCK);
        Node node = scene.addNode("n1", 8);
        Pod a = scene.awaitRunning(scene.create(scene.pod("a").gpus(8)));

        stage().plane().merge(node, "status", "{\"status\":{\"allocatable\":{\"nvidia.com/gpu\":\"6\"}}}");
        stage().plane().merge(node, "", "{\"metadata\":{\"labels\":{\"changed\":\"yes\"}}}");
        Pod b = scene.create(scene.pod("b").gpus(6));

        eventually(() -> assertThat(scene.devices("n1"))
                .hasSize(6)
                .allMatch(unit -> unit.path("conflict").asBoolean()));
        scene.assertWaiting(b);
        scene.forceDelete(a);
        scene.awaitRunning(b);
    }

    @Test
    void r13bBusyCardTurnsUnhealthy() {
        Node node = scene.addNode("n2", 2);
        scene.awaitRunning(scene.create(scene.pod("c").share(10000)));

        scene.annotate(
                node,
                HamiCards.REGISTER,
                Pods.annotation(
                        scene.node("n2").cards(2, CARD_MIB).cardHealth(0, false).build(), HamiCards.REGISTER));
        eventually(() -> assertThat(scene.devices("n2").get(0).path("healthy").asBoolean())
                .isFalse());
        List<Pod> pods = scene.burst("pod", 2, pod -> pod.share(50000));
        assertThat(Audit.shares(scene.awaitRunning(1, pods).get(0))).containsOnlyKeys(scene.card("n2", 1));
        assertThat(scene.allocations().get("c").at("/devices/0/id").asString()).isEqualTo(scene.card("n2", 0));

        scene.annotate(node, HamiCards.REGISTER, Pods.annotation(node, HamiCards.REGISTER));
        scene.awaitRunning(2, pods);
    }

    @Test
    void r15QuotaOverSeveralCards() {
        scene.addNode("n1", 4);
        quota("quota", CARD_MIB);
        awaitQuotaLimit(CARD_MIB);
        Pod a = scene.create(scene.pod("a").container(Map.of("nvidia.com/gpu", 2, "nvidia.com/gpumem", 49152)));
        scene.assertWaiting(a);
        scene.forceDelete(a);

        Pod b = scene.awaitRunning(
                scene.create(scene.pod("b").container(Map.of("nvidia.com/gpu", 2, "nvidia.com/gpumem", 40960))));
        Pod c = scene.create(scene.pod("c").share(1024));

        assertThat(scene.assertWaiting(c).getMessage()).contains("the quota quota on nvidia.com/gpumem");
        assertThat(scene.assertWaiting(c).getReason()).isEqualTo("QuotaExceeded");
        assertThat(sum("hami_resource_quota_used", "namespace=\"" + scene.namespace() + "\""))
                .isEqualTo(CARD_MIB);
        scene.forceDelete(b);
        scene.awaitRunning(c);
    }

    @Test
    void r16TwoQuotasInOneNamespace() {
        scene.addNode("n1", 1);
        HasMetadata tight = quota("tight", 10000);
        HasMetadata loose = quota("loose", 50000);
        awaitQuotaLimit(10000);
        Pod a = scene.create(scene.pod("a").share(30000));
        scene.assertWaiting(a);

        stage().berth().restart();
        stage().plane().admin().resource(loose).delete();
        scene.assertWaiting(a);
        stage().plane().admin().resource(tight).delete();
        scene.awaitRunning(a);

        quota("none", 0);
        eventually(
                () -> assertThat(sum("hami_resource_quota_used", "limit=\"0\"")).isEqualTo(30000));
        scene.assertWaiting(scene.create(scene.pod("b").share(1000)));
        assertThat(scene.allocations()).containsOnlyKeys("a");
    }

    @Test
    void r24MetricsThatAddUp() {
        Node node = scene.addNode("n1", 1);
        String ofNode = "node=\"" + scene.nodeName("n1") + "\"";
        scene.settle();
        double waitingBefore = stage().berth().metric("berth_pending_pods");
        List<Pod> pods = new ArrayList<>(Stream.of(10000, 20000, 30000)
                .map(size ->
                        scene.awaitRunning(scene.create(scene.pod("of-" + size).share(size))))
                .toList());
        pods.add(0, scene.create(scene.pod("fourth").share(40000)));
        scene.assertWaiting(pods.get(0));
        Runnable addUp = () -> {
            assertThat(sum("hami_gpu_memory_allocated_bytes", ofNode)).isEqualTo(60000.0 * MIB);
            assertThat(sum("hami_vgpu_memory_allocated_bytes", ofNode)).isEqualTo(60000.0 * MIB);
            assertThat(sum("hami_gpu_shared_count", ofNode)).isEqualTo(3);
            assertThat(stage().berth().metric("berth_pending_pods")).isEqualTo(waitingBefore + 1);
        };

        for (int reading = 0; reading < 20; reading++) {
            stage().plane().merge(node, "", "{\"metadata\":{\"labels\":{\"reading\":\"" + reading + "\"}}}");
            addUp.run();
        }
        assertThat(stage().berth().metric("berth_time_to_bind_seconds_count")).isGreaterThanOrEqualTo(3);
        stage().berth().restart();
        addUp.run();

        pods.forEach(scene::forceDelete);
        eventually(
                () -> assertThat(sum("hami_gpu_memory_allocated_bytes", ofNode)).isZero());
        assertThat(stage().berth().metric("berth_pending_pods")).isEqualTo(waitingBefore);
        assertThat(stage().berth().get("/metrics").body()).doesNotContain("of-10000", "fourth");
    }

    @Test
    void theConfigMapIsFoundPrintedAndObeyed() {
        scene.addNode("n1", 1);
        Node ascend = scene.node("n2").resource("huawei.com/Ascend310P", "7").build();
        ascend.getMetadata()
                .getAnnotations()
                .put(
                        "hami.io/node-register-Ascend310P",
                        "[{\"id\":\"npu\",\"count\":7,\"devmem\":21527,\"devcore\":8,\"type\":\"Ascend310P\",\"health\":true}]");
        scene.create(ascend);

        Pod bare = scene.awaitRunning(scene.create(scene.pod("bare").gpus(1)));
        List<Pod> npus = scene.awaitRunning(
                2,
                scene.burst(
                        "npu",
                        2,
                        pod -> pod.container(
                                Map.of("huawei.com/Ascend310P", 1, "huawei.com/Ascend310P-memory", 1024))));

        assertThat(stage().berth().child().output())
                .contains(
                        "Settings from the ConfigMap kube-system/hami-scheduler-device",
                        "defaultMemory 2048",
                        "Ascend310P");
        assertThat(Audit.shares(bare).values()).containsExactly(List.of(2048L, 0L));
        assertThat(npus)
                .extracting(pod -> Pods.annotation(pod, "hami.io/Ascend310P-devices-allocated"))
                .containsOnly("npu,Ascend310P,3072,0:;");
        scene.awaitReason(
                scene.create(scene.pod("other").container(Map.of("hygon.com/dcunum", 1))),
                "does not serve the HAMi resource hygon.com/dcunum");
    }
}
