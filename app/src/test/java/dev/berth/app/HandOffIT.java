package dev.berth.app;

import static dev.berth.app.rig.Scene.CARD_MIB;
import static dev.berth.app.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.app.rig.Audit;
import dev.berth.app.rig.OnStage;
import dev.berth.app.rig.Scene;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Fence;
import dev.berth.kube.Pods;
import dev.berth.kube.client.HttpApiServer;
import dev.berth.kube.hami.HamiCards;
import dev.berth.kube.hami.HamiDecision;
import dev.berth.kube.hami.NodeLock;
import dev.berth.simulator.Faults;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The hand-off when the kubelet, the plugin or the API server does something odd in the middle of it. */
class HandOffIT extends OnStage {
    /** Holds the stand-in at one step of the first pod that reaches it. */
    private static final class Pause implements Faults {
        private final Step at;
        private final CompletableFuture<Pod> reached = new CompletableFuture<>();
        private final CompletableFuture<Void> resumed = new CompletableFuture<>();

        Pause(Step at) {
            this.at = at;
        }

        @Override
        public void before(Step step, Pod pod) {
            if (step == at && reached.complete(pod)) {
                resumed.join();
            }
        }

        Pod awaitReached() {
            return reached.orTimeout(1, TimeUnit.MINUTES).join();
        }
    }

    private Pause pause(Scene scene, Faults.Step at) {
        Pause pause = new Pause(at);
        stage().kubelets().inject(scene.namespace(), pause);
        return pause;
    }

    private static long bound(Scene scene, List<Pod> pods) {
        scene.settle();
        return pods.stream().filter(pod -> Pods.nodeOf(scene.read(pod)) != null).count();
    }

    @ParameterizedTest
    @CsvSource({
        "HAMI_2_7, RELEASE_LOCK",
        "HAMI_2_9, RELEASE_LOCK",
        "HAMI_2_8, ADMIT",
        "HAMI_2_10, ERASE_GROUP",
        "HAMI_2_10, SET_PHASE"
    })
    void theNextPodWaitsWhereverThePluginPauses(Plugin plugin, Faults.Step step) {
        Scene scene = stage().scene(plugin);
        Node node = scene.addNode("n1", 2);
        Pause pause = pause(scene, step);
        List<Pod> pods = scene.burst("pod", 4, pod -> pod.share(1000).share(2000));

        Pod first = pause.awaitReached();
        assertThat(bound(scene, pods)).isOne();
        assertThat(NodeLock.target(scene.read(node))).isEqualTo(Pods.key(first));

        pause.resumed.complete(null);
        scene.awaitRunning(4, pods);
        eventually(() ->
                assertThat(pods).allMatch(pod -> Pods.annotation(scene.read(pod), HamiDecision.BIND_TIME) == null));
        assertThat(NodeLock.isSet(scene.read(node))).isFalse();
        assertThat(scene.read(first).getMetadata().getLabels()).containsEntry(HamiDecision.NODE, scene.nodeName("n1"));
    }

    @ParameterizedTest
    @EnumSource(
            value = Faults.Step.class,
            names = {"ERASE_GROUP", "SET_PHASE", "RELEASE_LOCK"})
    void aPluginThatCrashesCostsOnlyThePodItWasServing(Faults.Step step) {
        Scene scene = stage().scene(Plugin.HAMI_2_9);
        scene.addNode("n1", 1);
        Pause pause = pause(scene, step);
        List<Pod> pods = scene.burst("pod", 4, pod -> pod.share(1000));

        String lost = Pods.key(pause.awaitReached());
        pause.resumed.completeExceptionally(new IllegalStateException("crashed"));

        scene.awaitRunning(
                3, pods.stream().filter(pod -> !Pods.key(pod).equals(lost)).toList());
    }

    @Test
    void neitherAFailedPhaseNorADeletionTimestampEndsATurnButAPodsEndDoes() {
        Scene scene = stage().scene(Plugin.HAMI_2_10);
        scene.addNode("n1", 1);
        Pause pause = pause(scene, Faults.Step.ADMIT);
        Pod first = scene.create(scene.pod("first").share(1000));
        pause.awaitReached();
        Pod second = scene.create(scene.pod("second").share(1000));

        scene.annotate(first, HamiDecision.BIND_PHASE, "failed");
        stage().plane().admin().resource(first).delete();
        assertThat(bound(scene, List.of(second))).isZero();

        scene.forceDelete(first);
        pause.resumed.completeExceptionally(new IllegalStateException("deleted"));
        scene.awaitRunning(second);
    }

    @Test
    void whenAStrangerArrivesDuringATurnBeingServedIsNotEnough() {
        Scene scene = stage().scene(Plugin.HAMI_2_10);
        Node unplayed = scene.node("n1").cards(1, CARD_MIB).build();
        unplayed.getMetadata().getLabels().remove(Plugin.LABEL); // This test is the node's kubelet and plugin.
        Node node = scene.create(unplayed);
        Pod first = scene.create(scene.pod("first").share(1000));
        eventually(() -> assertThat(bound(scene, List.of(first))).isOne());
        Pod second = scene.create(scene.pod("second").share(1000));

        Pod stranger = scene.create(scene.pod("stranger")
                .share(1000)
                .spec(spec -> spec.withSchedulerName("other").withNodeName(scene.nodeName("n1")))
                .metadata(metadata ->
                        metadata.addToAnnotations(HamiDecision.ALLOCATED, scene.card("n1", 0) + ",NVIDIA,1000,0:;")));
        scene.annotate(first, HamiDecision.TO_ALLOCATE, ";;");
        scene.annotate(first, HamiDecision.BIND_PHASE, "success");
        scene.annotate(node, NodeLock.ANNOTATION, null);
        scene.setPhase(stranger, "Running");
        assertThat(bound(scene, List.of(second))).isZero();

        scene.setPhase(first, "Running");
        eventually(() -> assertThat(bound(scene, List.of(second))).isOne());
        scene.setPhase(second, "Succeeded");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "2027-01-01T00:00:00Z,default,long-gone",
                "2027-01-01T00:00:00Z",
                "not,a,valid,lock",
                "now,..,%2F?"
            })
    void aLockThatSomeoneLeftBehindIsNotWaitedOut(String lock) {
        Scene scene = stage().scene(Plugin.HAMI_2_10);
        scene.annotate(scene.addNode("n1", 1), NodeLock.ANNOTATION, lock);

        scene.awaitRunning(scene.createWhole("pod"));
    }

    @Test
    void aQueuedPodWhoseCardFailsIsFencedAndPlacedAgain() {
        Scene scene = stage().scene(Plugin.HAMI_2_10);
        Node node = scene.addNode("n1", 2);
        Pause pause = pause(scene, Faults.Step.ADMIT);
        scene.create(scene.pod("first").share(1000));
        pause.awaitReached();
        Pod queued = scene.create(scene.pod("queued").share(1000));
        eventually(() -> assertThat(scene.allocations()).containsKey("queued"));

        scene.annotate(
                node,
                HamiCards.REGISTER,
                Pods.annotation(
                        scene.node("n1").cards(2, CARD_MIB).cardHealth(0, false).build(), HamiCards.REGISTER));
        eventually(() -> assertThat(Fence.through(scene.read(queued))).isOne());

        // A Binding that had been on its way all this time.
        ApiServer api = new HttpApiServer(stage().plane().admin(), "stale");
        assertThatThrownBy(() -> api.bind(queued, scene.nodeName("n1"))).matches(e -> ((ApiException) e).isConflict());
        pause.resumed.complete(null);
        assertThat(Audit.shares(scene.awaitRunning(queued))).containsOnlyKeys(scene.card("n1", 1));
    }

    @Test
    void aStalledNodeIsReportedAndItsQueueGoesElsewhereButItsTurnIsNeverCutShort() {
        Scene scene = stage().scene(Plugin.HAMI_2_10);
        Node node = scene.addNode("n1", 1);
        Pause pause = pause(scene, Faults.Step.ADMIT);
        Pod stuck = scene.create(scene.pod("stuck").share(1000));
        pause.awaitReached();
        scene.addNode("n2", 1);

        Pod moved = scene.awaitRunning(scene.create(scene.pod("moved").share(1000)));

        assertThat(Pods.nodeOf(moved)).isEqualTo(scene.nodeName("n2"));
        assertThat(stage().berth().metric("berth_handoff_stalls_total")).isOne();
        assertThat(scene.devices("n1").get(0).path("reasons").toString()).contains("stuck");
        assertThat(NodeLock.target(scene.read(node))).isEqualTo(Pods.key(stuck));
        pause.resumed.complete(null);
        scene.awaitRunning(stuck);
        scene.awaitRunning(scene.create(scene.pod("after").share(1000).pinTo(scene.nodeName("n1"))));
    }

    @Test
    void aPodThatAPolicyKeepsFromBindingHoldsNothingAndIsToldWhy() {
        Scene scene = stage().scene(Plugin.HAMI_2_10);
        scene.addNode("n1", 1);
        var policy = stage().plane().admin().resourceList("""
                apiVersion: admissionregistration.k8s.io/v1
                kind: ValidatingAdmissionPolicy
                metadata: {name: no-binding}
                spec:
                  matchConstraints:
                    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]
                  validations: [{expression: "request.name != 'denied'", message: "not on my watch"}]
                ---
                apiVersion: admissionregistration.k8s.io/v1
                kind: ValidatingAdmissionPolicyBinding
                metadata: {name: no-binding}
                spec: {policyName: no-binding, validationActions: [Deny]}
                """);
        policy.create();
        Pod denied = scene.pod("denied").share(CARD_MIB).build();
        ApiServer api = new HttpApiServer(stage().plane().admin(), "probe");
        Pod probe = new PodBuilder(denied)
                .editMetadata()
                .withUid("none")
                .withResourceVersion("1")
                .endMetadata()
                .build();
        eventually(() -> assertThatThrownBy(() -> api.bind(probe, "none")).hasMessageContaining("not on my watch"));

        scene.create(denied);
        scene.awaitReason(denied, "not on my watch");
        Pod next = scene.awaitRunning(scene.createWhole("next"));
        assertThat(scene.read(denied).getMetadata().getAnnotations()).containsOnlyKeys(Fence.ANNOTATION);

        policy.delete();
        scene.forceDelete(next);
        scene.awaitRunning(denied);
    }
}
