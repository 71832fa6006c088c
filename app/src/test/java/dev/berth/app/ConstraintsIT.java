package dev.berth.app;

import static dev.berth.app.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.Child;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.OnStage;
import dev.berth.app.rig.Scene;
import dev.berth.app.rig.Tools;
import dev.berth.kube.Fence;
import dev.berth.kube.Pods;
import dev.berth.kube.read.Volumes;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Taint;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Constraints in motion: bursts that must keep them, preferences, and volumes that are bound late. */
class ConstraintsIT extends OnStage {
    private Scene scene;

    @BeforeEach
    void newScene() {
        scene = stage().scene(Plugin.STOCK);
    }

    private Pod pod(String name, String spec) {
        return (Pod) scene.apply("""
                apiVersion: v1
                kind: Pod
                metadata: {name: %s, namespace: SCENE, labels: {app: %s}}
                spec: {schedulerName: berth, nodeSelector: {pool: SCENE}, containers: [{name: c, image: workload}], %s}
                """.formatted(name, name.replaceAll("-.*", ""), spec))
                .get(0);
    }

    private List<Pod> pods(String app, int count, String spec) {
        return IntStream.range(0, count)
                .parallel()
                .mapToObj(i -> pod(app + "-" + i, spec))
                .toList();
    }

    private void zones(String... zones) {
        for (int i = 0; i < zones.length; i++) {
            scene.create(scene.node("n" + i).label("zone", zones[i]).build());
        }
        eventually(() ->
                assertThat(stage().berth().events().toString()).contains(scene.nodeName("n" + (zones.length - 1))));
    }

    private static String required(String kind, String app, String key) {
        return "affinity: {" + kind
                + ": {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: " + app
                + "}}, topologyKey: " + key + "}]}}";
    }

    @Test
    void aBurstKeepsItsAntiAffinityAndTheLastPodGetsTheFirstPlaceThatFrees() {
        zones("a", "a", "b");
        List<Pod> pods = pods("web", 3, required("podAntiAffinity", "web", "zone"));
        List<Pod> running = scene.awaitRunning(2, pods);
        assertThat(running).extracting(Pods::nodeOf).contains(scene.nodeName("n2"));

        scene.forceDelete(running.get(0));

        scene.awaitRunning(
                2,
                pods.stream()
                        .filter(pod -> !Pods.key(pod).equals(Pods.key(running.get(0))))
                        .toList());
    }

    @Test
    void aBurstIsSpreadAndAPodThatWaitsForAFriendFollowsIt() {
        zones("a", "a", "a", "b");
        Pod follower = pod("follower", required("podAffinity", "leader", "kubernetes.io/hostname"));
        scene.assertWaiting(follower);

        List<Pod> spread = scene.awaitRunning(
                8,
                pods(
                        "web",
                        8,
                        "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]"));
        Pod leader = scene.awaitRunning(pod("leader", ""));

        assertThat(spread)
                .filteredOn(pod -> Pods.nodeOf(pod).equals(scene.nodeName("n3")))
                .hasSize(4);
        assertThat(Pods.nodeOf(scene.awaitRunning(follower))).isEqualTo(Pods.nodeOf(leader));
    }

    @Test
    void preferencesSteerAndNeverBlock() {
        Node disliked = scene.node("a").build();
        disliked.getSpec().setTaints(List.of(new Taint("PreferNoSchedule", "old", null, null)));
        scene.create(disliked);
        zones("a", "b", "c");
        String preferred = "{preferredDuringSchedulingIgnoredDuringExecution: [{weight: 50, %s}]}";
        String nearZone = "affinity: {nodeAffinity: "
                + preferred.formatted("preference: {matchExpressions: [{key: zone, operator: In, values: [%s]}]}")
                + "}";
        String term =
                preferred.formatted("podAffinityTerm: {labelSelector: {matchLabels: {app: %s}}, topologyKey: zone}");

        BinaryOperator<String> nodeOf = (name, spec) -> Pods.nodeOf(scene.awaitRunning(pod(name, spec)));
        assertThat(List.of(
                        nodeOf.apply("plain", ""),
                        nodeOf.apply("picky", nearZone.formatted("c")),
                        nodeOf.apply("hopeful", nearZone.formatted("nowhere")),
                        nodeOf.apply("friend", "affinity: {podAffinity: " + term.formatted("picky") + "}"),
                        nodeOf.apply("foe", "affinity: {podAntiAffinity: " + term.formatted("plain") + "}")))
                .containsExactlyElementsOf(Stream.of("n0", "n2", "n0", "n2", "n1")
                        .map(scene::nodeName)
                        .toList());
        assertThat(
                        scene.awaitRunning(
                                3,
                                pods(
                                        "web",
                                        3,
                                        "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: web}}}]")))
                .extracting(Pods::nodeOf)
                .doesNotHaveDuplicates();
    }

    private Pod withClaim(String name, String provisioner) {
        if (stage().plane()
                        .admin()
                        .storage()
                        .v1()
                        .storageClasses()
                        .withName(scene.namespace())
                        .get()
                == null) {
            scene.apply(
                    "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: SCENE}\nvolumeBindingMode: WaitForFirstConsumer\nprovisioner: "
                            + provisioner);
        }
        Pod pod = pod(name, "volumes: [{name: v, persistentVolumeClaim: {claimName: " + name + "}}]");
        scene.apply("""
                apiVersion: v1
                kind: PersistentVolumeClaim
                metadata: {name: %s, namespace: SCENE}
                spec: {storageClassName: SCENE, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
                """.formatted(name));
        return pod;
    }

    private void volume(String zone, String claimRef) {
        scene.apply("""
                apiVersion: v1
                kind: PersistentVolume
                metadata: {name: SCENE-%s}
                spec: {storageClassName: SCENE, accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}, local: {path: /data}, %s
                       nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [%1$s]}]}]}}}
                """.formatted(zone, claimRef));
    }

    @Test
    void aLingeringAttachmentCountsEvenIfItsVolumeIsSeenLast() {
        zones("a");
        String volume = """
                apiVersion: v1
                kind: PersistentVolume
                metadata: {name: SCENE-%s}
                spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: csi.example.com, volumeHandle: %1$s}}
                """;
        HasMetadata lingering = scene.apply("""
                apiVersion: storage.k8s.io/v1
                kind: VolumeAttachment
                metadata: {name: SCENE}
                spec: {attacher: csi.example.com, nodeName: SCENE-n0, source: {persistentVolumeName: SCENE-old}}
                ---
                apiVersion: storage.k8s.io/v1
                kind: CSINode
                metadata: {name: SCENE-n0}
                spec: {drivers: [{name: csi.example.com, nodeID: n0, allocatable: {count: 1}}]}
                ---
                apiVersion: v1
                kind: PersistentVolumeClaim
                metadata: {name: new, namespace: SCENE, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
                spec: {volumeName: SCENE-new, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
                """).get(0);
        scene.settle();
        scene.apply(volume.formatted("old") + "---\n" + volume.formatted("new"));

        Pod pod = pod("pod", "volumes: [{name: v, persistentVolumeClaim: {claimName: new}}]");

        scene.awaitReason(pod, "1 at the attach limit of csi.example.com");
        stage().plane().admin().resource(lingering).delete();
        scene.awaitRunning(pod);
    }

    private Child volumeController(Path folder) {
        Path kubeconfig = stage().plane()
                .kubeconfig(ControlPlane.User.ADMIN, stage().plane().port());
        return new Child(
                folder,
                Map.of(),
                List.of(
                        Tools.controlPlane("kube-controller-manager"),
                        "--kubeconfig=" + kubeconfig,
                        "--controllers=persistentvolume-binder-controller",
                        "--pvclaimbinder-sync-period=1s",
                        "--leader-elect=false",
                        "--secure-port=0"));
    }

    @Test
    void claimsThatWaitForTheirPodsEachGetAVolumeOfTheirOwn(@TempDir Path folder) {
        zones("a", "b", "c");
        try (Child controller = volumeController(folder)) {
            List<Pod> pods = Stream.of("x", "y", "z")
                    .map(name -> withClaim(name, "kubernetes.io/no-provisioner"))
                    .toList();
            volume("b", "");
            volume("c", "");

            List<Pod> running = scene.awaitRunning(2, pods);

            assertThat(running)
                    .extracting(Pods::nodeOf)
                    .as(controller.output())
                    .containsExactlyInAnyOrder(scene.nodeName("n1"), scene.nodeName("n2"));
            assertThat(running)
                    .allMatch(pod -> "Bound".equals(claimOf(pod).getStatus().getPhase()));
        }
    }

    @Test
    void aPodIsBoundOnlyOnceItsVolumeIsProvisionedAndARefusalIsTriedElsewhere(@TempDir Path folder) {
        zones("a", "b");
        try (Child controller = volumeController(folder)) {
            Pod pod = withClaim("x", "csi.example.com");
            eventually(() -> assertThat(Pods.annotation(claimOf(pod), Volumes.SELECTED_NODE))
                    .as(controller.output())
                    .isEqualTo(scene.nodeName("n0")));

            scene.annotate(claimOf(pod), Volumes.SELECTED_NODE, null);
            eventually(() -> assertThat(Pods.annotation(claimOf(pod), Volumes.SELECTED_NODE))
                    .isEqualTo(scene.nodeName("n1")));
            assertThat(Fence.through(scene.read(pod))).isOne();
            assertThat(Pods.nodeOf(scene.read(pod))).isNull();

            volume(
                    "b",
                    "claimRef: {namespace: SCENE, name: x, uid: "
                            + claimOf(pod).getMetadata().getUid() + "},");
            scene.awaitRunning(pod);
        }
    }

    private PersistentVolumeClaim claimOf(Pod pod) {
        return stage().plane()
                .admin()
                .persistentVolumeClaims()
                .inNamespace(scene.namespace())
                .withName(pod.getMetadata().getName())
                .require();
    }
}
