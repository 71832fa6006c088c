package dev.berth.app;

import static dev.berth.app.rig.Scene.CARD_MIB;
import static dev.berth.app.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.berth.app.rig.Audit;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.EachHamiVersion;
import dev.berth.app.rig.OnStage;
import dev.berth.app.rig.Scene;
import dev.berth.kube.Pods;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PodEnded;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;

/** Faults that operators meet with GPU schedulers, on a real API server and broker, with each HAMi plugin version. */
class ScenariosIT extends OnStage {
    private static final String ALLOCATED = "hami.io/vgpu-devices-allocated";

    @AfterEach
    void nothingIsOverbookedOrMisdelivered() {
        assertThat(new Audit(stage().plane().admin()).overbooked()).isEmpty();
        assertThat(stage().kubelets().misdeliveries()).isEmpty();
    }

    @EachHamiVersion
    void r01BurstForTheLastCard(Plugin plugin) {
        for (int burst : new int[] {3, 50}) {
            Scene scene = stage().scene(plugin);
            scene.addNode("n1", 8);
            List<Pod> whole = scene.awaitRunning(7, scene.burst("whole", 7, pod -> pod.share(CARD_MIB)));

            List<Pod> halves = scene.awaitRunning(2, scene.burst("half", burst, pod -> pod.share(40960)));

            assertThat(cardsOf(halves)).hasSize(1).doesNotContainAnyElementsOf(cardsOf(whole));
        }
    }

    @EachHamiVersion
    void r03RestartWhileAPodShutsDown(Plugin plugin) {
        Scene scene = stage().scene(plugin);
        scene.addNode("n1", 1);
        Pod a = scene.awaitRunning(scene.create(
                scene.pod("a").share(CARD_MIB).spec(spec -> spec.withTerminationGracePeriodSeconds(600L))));
        stage().plane().admin().resource(a).delete();

        stage().berth().restart();
        Pod b = scene.createWhole("b");

        scene.assertWaiting(b);
        assertThat(scene.read(a).getMetadata().getDeletionTimestamp()).isNotNull();
        assertThat(scene.allocations()).containsOnlyKeys("a");
        scene.forceDelete(a);
        scene.awaitRunning(b);
    }

    @EachHamiVersion
    void r05ManyPodsForOneNode(Plugin plugin) {
        Scene scene = stage().scene(plugin);
        scene.addNode("n1", 2);

        scene.awaitRunning(20, scene.burst("pod", 20, pod -> pod.share(4096)));
    }

    @EachHamiVersion
    void r05ManyPodsForOneNodeWhenTheFirstFailsUnconfirmed(Plugin plugin) {
        Scene scene = stage().scene(plugin);
        scene.addNode("n1", 2);
        AtomicReference<String> rejected = new AtomicReference<>();
        stage().kubelets().inject(scene.namespace(), (step, pod) -> {
            if (rejected.compareAndSet(null, Pods.key(pod))) {
                throw new IllegalStateException("rejected before Allocate");
            }
        });

        List<Pod> pods = scene.burst("pod", 20, pod -> pod.share(4096));

        eventually(() -> assertThat(rejected.get()).isNotNull());
        scene.awaitRunning(
                19,
                pods.stream()
                        .filter(pod -> !Pods.key(pod).equals(rejected.get()))
                        .toList());
        assertThat(scene.allocations()).hasSize(19);
        assertThat(stage().berth().metric("berth_handoff_stalls_total")).isZero();
    }

    @EachHamiVersion
    void r06DeleteThatWasNeverSeen(Plugin plugin) throws IOException {
        Scene scene = stage().scene(plugin);
        scene.addNode("n1", 1);
        Pod a = scene.awaitRunning(scene.createWhole("a"));
        double allocated = stage().berth().metric("berth_gpu_memory_allocated_bytes");
        Pod b = scene.pod("b").share(CARD_MIB).build();

        stage().whileDisconnected(() -> {
            scene.forceDelete(a);
            scene.create(b);
            assertThat(scene.allocations()).containsOnlyKeys("a");
        });

        scene.awaitRunning(b);
        assertThat(scene.allocations()).containsOnlyKeys("b");
        assertThat(endsOf(a)).containsExactly(EndReason.VANISHED);
        assertThat(stage().berth().metric("berth_gpu_memory_allocated_bytes")).isEqualTo(allocated);
    }

    @EachHamiVersion
    void r07SameNameDifferentPod(Plugin plugin) throws IOException {
        Scene scene = stage().scene(plugin);
        scene.addNode("n1", 1);
        scene.addNode("n2", 1);
        Pod old = scene.awaitRunning(
                scene.create(scene.pod("web-0").share(CARD_MIB).pinTo(scene.nodeName("n1"))));
        Pod renewed =
                scene.pod("web-0").share(CARD_MIB).pinTo(scene.nodeName("n2")).build();

        stage().whileDisconnected(() -> {
            scene.forceDelete(old);
            scene.create(renewed);
        });
        Pod p = scene.awaitRunning(scene.create(scene.pod("p").share(CARD_MIB).pinTo(scene.nodeName("n1"))));
        Pod web = scene.awaitRunning(renewed);

        assertThat(cardsOf(List.of(web))).containsExactly(scene.card("n2", 0));
        assertThat(cardsOf(List.of(p))).containsExactly(scene.card("n1", 0));
        assertThat(eventsOf(Placed.class))
                .extracting(Placed::getUid, placed -> placed.getHolding().getNode())
                .containsOnlyOnce(
                        tuple(Pods.uid(old), scene.nodeName("n1")), tuple(Pods.uid(web), scene.nodeName("n2")));
        assertThat(endsOf(old)).hasSize(1);
        assertThat(endsOf(web)).isEmpty();
    }

    @EachHamiVersion
    void r08FinishedPodsThatAreNotDeleted(Plugin plugin) {
        Scene scene = stage().scene(plugin);
        scene.addNode("n1", 2);
        Pod a = scene.awaitRunning(scene.createWhole("a"));
        Pod b = scene.awaitRunning(scene.createWhole("b"));
        List<Pod> next = List.of(scene.createWhole("c"), scene.createWhole("d"));
        scene.awaitRunning(0, next);

        scene.setPhase(a, "Succeeded");
        scene.awaitRunning(1, next);
        scene.setPhase(b, "Failed");
        scene.awaitRunning(2, next);
        stage().berth().restart();
        scene.forceDelete(a);
        scene.forceDelete(b);

        scene.assertWaiting(scene.createWhole("e"));
        assertThat(endsOf(a)).containsExactly(EndReason.SUCCEEDED);
        assertThat(endsOf(b)).containsExactly(EndReason.FAILED);
    }

    @EachHamiVersion
    void r09OnlySomeContainersWantACard(Plugin plugin) {
        Scene scene = stage().scene(plugin);
        scene.addNode("n1", 1);
        String card = scene.card("n1", 0);
        Map<String, Object> none = Map.of();

        Pod one = scene.awaitRunning(scene.create(scene.pod("one")
                .container(none)
                .share(1000)
                .container(none)
                .container(none)
                .container(none)));
        assertThat(Pods.annotation(one, ALLOCATED)).isEqualTo(";" + card + ",NVIDIA,1000,0:;;;;");
        assertThat(scene.devices("n1").get(0).path("memoryUsedMiB").asLong()).isEqualTo(1000);
        scene.forceDelete(one);

        Pod two = scene.awaitRunning(scene.create(scene.pod("two")
                .container(none)
                .share(1000)
                .container(none)
                .share(2000)
                .container(none)));
        assertThat(Pods.annotation(two, ALLOCATED))
                .isEqualTo(";" + card + ",NVIDIA,1000,0:;;" + card + ",NVIDIA,2000,0:;;");
        assertThat(scene.devices("n1").get(0).path("memoryUsedMiB").asLong()).isEqualTo(3000);
    }

    @EachHamiVersion
    void r12MemoryAsAPercentage(Plugin plugin) {
        Scene scene = stage().scene(plugin);
        scene.addNode("n1", 1);
        scene.create(scene.node("n2").cards(1, 24576).build());

        List<Pod> running = scene.awaitRunning(
                8,
                scene.burst(
                        "quarter",
                        9,
                        pod -> pod.container(Map.of("nvidia.com/gpu", 1, "nvidia.com/gpumem-percentage", 25))));

        assertThat(running.stream()
                        .collect(Collectors.groupingBy(pod -> Pods.annotation(pod, ALLOCATED), Collectors.counting())))
                .isEqualTo(Map.of(
                        scene.card("n1", 0) + ",NVIDIA,20480,0:;", 4L, scene.card("n2", 0) + ",NVIDIA,6144,0:;", 4L));
    }

    @EachHamiVersion
    void r14NodeComesBack(Plugin plugin) {
        Scene scene = stage().scene(plugin);
        Node node = scene.addNode("n1", 2);
        ControlPlane plane = stage().plane();
        String status =
                "{\"status\":{\"allocatable\":{\"nvidia.com/gpu\":\"%d\"},\"conditions\":[{\"type\":\"Ready\",\"status\":\"%s\"}]}}";
        plane.merge(
                node,
                "",
                "{\"spec\":{\"taints\":[{\"key\":\"node.kubernetes.io/not-ready\",\"effect\":\"NoSchedule\"}]}}");
        plane.merge(node, "status", status.formatted(0, "False"));
        scene.annotate(node, "hami.io/node-handshake", "Deleted_2026-01-02 15:04:05");
        eventually(() -> assertThat(scene.devices("n1").toString()).contains("does not advertise"));

        Pod pod = scene.create(scene.pod("pod").share(10000));
        scene.awaitReason(pod, "1 with the untolerated taint node.kubernetes.io/not-ready");
        assertThat(scene.devices("n1"))
                .hasSize(2)
                .allMatch(device -> device.path("healthy").asBoolean());

        plane.merge(node, "", "{\"spec\":{\"taints\":null}}");
        scene.awaitReason(pod, "1 where the kubelet does not advertise nvidia.com/gpu");
        plane.merge(node, "status", status.formatted(20, "True"));
        scene.awaitRunning(pod);
    }

    private static Set<String> cardsOf(List<Pod> pods) {
        return pods.stream().flatMap(pod -> Audit.shares(pod).keySet().stream()).collect(Collectors.toSet());
    }

    private <E> List<E> eventsOf(Class<E> type) {
        return stage().berth().events().stream()
                .filter(type::isInstance)
                .map(type::cast)
                .toList();
    }

    private List<EndReason> endsOf(Pod pod) {
        return eventsOf(PodEnded.class).stream()
                .filter(ended -> ended.getUid().equals(Pods.uid(pod)))
                .map(PodEnded::getReason)
                .toList();
    }
}
