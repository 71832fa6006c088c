package dev.berth.app;

import static dev.berth.app.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.Agreement;
import dev.berth.app.rig.Audit;
import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.OnStage;
import dev.berth.app.rig.Scene;
import dev.berth.app.rig.Waiting;
import dev.berth.kube.Pods;
import dev.berth.schemas.GapOpened;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Crashes, lost state and expired watches. */
class RecoveryIT extends OnStage {
    /** Without its cache the server resumes watches from etcd, whose history a test can throw away. */
    @Override
    protected String[] apiServerFlags() {
        return new String[] {"--watch-cache=false"};
    }

    private void assertLedgerAgreesWithCluster() {
        eventually(() -> assertThat(Agreement.differences(stage().plane(), stage().berth()))
                .isEmpty());
        Audit audit = new Audit(stage().plane().admin());
        assertThat(audit.overbooked()).isEmpty();
        assertThat(audit.waitingThoughTheyFit()).isEmpty();
        assertThat(stage().berth().list("clusters").get(0).path("pendingPods").asInt())
                .isEqualTo(audit.waiting());
        assertThat(stage().kubelets().misdeliveries()).isEmpty();
    }

    private long boundIn(Scene scene) {
        return stage().kubelets().mirror().pods().stream()
                .filter(pod -> pod.getMetadata().getNamespace().equals(scene.namespace()) && Pods.nodeOf(pod) != null)
                .count();
    }

    @Test
    void afterKillsInTheMiddleOfABurstTheLedgerAndTheClusterAgreePodForPod() {
        Scene shared = stage().scene(Plugin.HAMI_2_10);
        Scene plain = stage().scene(Plugin.STOCK);
        IntStream.range(0, 3).forEach(i -> shared.addNode("n" + i, 8));
        IntStream.range(0, 20).forEach(i -> plain.addNode("n" + i, 8));
        CompletableFuture<List<Pod>> shares =
                CompletableFuture.supplyAsync(() -> shared.burst("share", 200, pod -> pod.share(10240)));
        CompletableFuture<List<Pod>> wholes =
                CompletableFuture.supplyAsync(() -> plain.burst("whole", 170, pod -> pod.gpus(1)));

        for (int killAt : new int[] {3, 60}) {
            Waiting.within(Duration.ofMinutes(1)).until(() -> boundIn(shared) >= killAt);
            stage().berth().child().close();
            assertThat(boundIn(shared))
                    .as("the kill came in the middle of the burst")
                    .isLessThan(192);
            stage().berth().start();
        }

        shared.awaitRunning(192, shares.join());
        plain.awaitRunning(160, wholes.join());
        assertLedgerAgreesWithCluster();
    }

    @Test
    void aLostStateFolderIsRestoredAndWhatHappenedMeanwhileIsReconciled() throws IOException {
        Scene scene = stage().scene(Plugin.HAMI_2_8);
        scene.addNode("n1", 2);
        Node leaving = scene.addNode("n2", 1);
        Pod kept = scene.awaitRunning(scene.create(scene.pod("kept").gpus(1).pinTo(scene.nodeName("n1"))));
        Pod gone = scene.awaitRunning(scene.create(scene.pod("gone").gpus(1).pinTo(scene.nodeName("n1"))));
        JsonNode since = scene.allocations().get("kept").path("since");

        assertThat(stage().berth().child().terminate()).isZero();
        org.apache.kafka.common.utils.Utils.delete(
                stage().berth().dataDir().resolve("state").toFile());
        scene.forceDelete(gone);
        stage().plane().admin().resource(leaving).delete();
        Pod arrived = scene.createWhole("arrived");
        stage().berth().start();

        assertThat(Audit.shares(scene.awaitRunning(arrived)).keySet())
                .doesNotContainAnyElementsOf(Audit.shares(kept).keySet());
        assertThat(scene.allocations().get("kept").path("since")).isEqualTo(since);
        assertThat(scene.devices("n2")).isEmpty();
        assertLedgerAgreesWithCluster();
    }

    @Test
    void aProcessWithAnEmptyLedgerStandsByThenAdoptsTheRunningPods(@TempDir Path folder) throws IOException {
        Scene scene = stage().scene(Plugin.HAMI_2_9);
        scene.addNode("n1", 2);
        scene.awaitRunning(scene.createWhole("before"));
        Path kubeconfig = stage().plane()
                .kubeconfig(ControlPlane.User.BERTH, stage().plane().port());

        try (BerthProcess standby = new BerthProcess(folder, "run", "--kubeconfig", kubeconfig).start()) {
            assertThat(standby.child().output()).contains("Standing by");
            assertThat(standby.list("clusters")).isEmpty();
            assertThat(stage().berth().child().terminate()).isZero();

            scene.awaitRunning(scene.createWhole("after"));
            scene.awaitReason(scene.createWhole("too-many"), "1 short of GPU memory");
            eventually(() ->
                    assertThat(Agreement.differences(stage().plane(), standby)).isEmpty());
            assertThat(standby.child().terminate()).isZero();
        } finally {
            stage().berth().start();
        }
        assertLedgerAgreesWithCluster();
    }

    @Test
    void aWatchThatExpiresDuringAShortCutIsAGapToo() throws Exception {
        Scene scene = stage().scene(Plugin.HAMI_2_10);
        scene.addNode("n1", 1);
        Pod a = scene.awaitRunning(scene.createWhole("a"));
        stage().plane()
                .compact(); // Loads the classes, so that the cut below is over before Berth gives its watches up.
        long gaps = stage().berth().events().stream()
                .filter(GapOpened.class::isInstance)
                .count();

        stage().relay().cut();
        scene.forceDelete(a);
        Pod b = scene.createWhole("b");
        stage().plane().compact();
        stage().relay().restore();

        scene.awaitRunning(b);
        eventually(() -> assertThat(stage().berth().events())
                .filteredOn(GapOpened.class::isInstance)
                .hasSizeGreaterThan((int) gaps));
        assertLedgerAgreesWithCluster();
    }
}
