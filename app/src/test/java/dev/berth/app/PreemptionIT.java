package dev.berth.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.app.rig.Scene;
import dev.berth.app.rig.Waiting;
import dev.berth.kube.Pods;
import dev.berth.simulator.MockClaims;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Preemption and saved room, on a real API server. No kubelet ends a deleted pod here, so it stays terminating. */
class PreemptionIT extends OnGangStage {
    @Override
    protected List<String> berthFlags() {
        return List.of("--save-room-after", "5");
    }

    private static void awaitEviction(Scene scene, Pod victim) {
        Waiting.eventually(
                () -> assertThat(scene.read(victim).isMarkedForDeletion()).isTrue());
    }

    /** Room is sought right after a pod is found not to fit, so before the later pods that this waits for are bound. */
    private void assertSpared(Scene scene, Pod preemptor, Pod... others) {
        scene.assertWaiting(preemptor);
        scene.settle();
        assertThat(scene.read(preemptor).getStatus().getNominatedNodeName()).isNull();
        assertThat(others).noneMatch(pod -> scene.read(pod).isMarkedForDeletion());
    }

    @Test
    void r18PreemptionOnASharedCard() {
        Scene scene = stage().scene(Plugin.HAMI_2_10);
        scene.addNode("n1", 1);
        Pod large =
                scene.awaitRunning(scene.create(ranked("low", scene.pod("l1").share(60000))));
        Pod small =
                scene.awaitRunning(scene.create(ranked("low", scene.pod("l2").share(10000))));
        assertSpared(scene, scene.create(ranked("high", scene.pod("never").share(90000))), large, small);
        Pod polite = scene.create(ranked("polite", scene.pod("polite").share(40000)));
        assertSpared(scene, polite, large, small);
        scene.forceDelete(polite);

        Pod high = scene.create(ranked("high", scene.pod("h").share(40000)));
        awaitEviction(scene, large);
        Pod late = scene.create(ranked("low", scene.pod("l3").share(60000)));
        scene.awaitReason(high, "Room is kept for it on " + scene.nodeName("n1"));
        assertThat(scene.read(high).getStatus().getNominatedNodeName()).isEqualTo(scene.nodeName("n1"));
        assertThat(scene.read(large).getStatus().getConditions())
                .anyMatch(each -> each.getType().equals("DisruptionTarget")
                        && each.getReason().equals("PreemptionByScheduler"));
        Waiting.eventually(() -> assertThat(events(large, "Preempted")).hasSize(1));

        // The promise is the ledger's, so it outlives the process.
        stage().berth().child().close();
        scene.forceDelete(large);
        stage().berth().start();
        scene.awaitRunning(high);
        assertSpared(scene, late, small);
    }

    @Test
    void aGangIsEvictedWholeAndOnlyForAGangThatThenFits() {
        Scene scene = stage().scene(Plugin.STOCK);
        Stream.of("a", "b", "c").forEach(node -> scene.addNode(node, 8));
        BiFunction<String, Integer, List<Pod>> gang = (name, size) -> {
            podGroup(scene, name, "minMember: " + size);
            return IntStream.range(0, size)
                    .mapToObj(rank -> scene.create(ranked(
                            name.equals("victims") ? "low" : "high",
                            member(scene, name, rank).gpus(8))))
                    .toList();
        };
        List<Pod> victims = scene.awaitRunning(3, gang.apply("victims", 3));
        List<Pod> tooLarge = gang.apply("large", 4);
        scene.awaitReason(tooLarge.get(0), "needs 4 members");
        assertSpared(scene, tooLarge.get(0), victims.toArray(Pod[]::new));

        List<Pod> pair = gang.apply("pair", 2);
        victims.forEach(victim -> awaitEviction(scene, victim));
        victims.forEach(scene::forceDelete);

        scene.awaitRunning(2, pair);
    }

    @Test
    void aBudgetAndKueueProtectTheirPods() {
        Scene scene = stage().scene(Plugin.STOCK);
        scene.addNode("a", 2);
        HasMetadata budget = scene.apply(
                        "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: b, namespace: SCENE}\nspec: {minAvailable: 1, selector: {matchLabels: {app: web}}}")
                .get(0);
        Pod web = scene.awaitRunning(scene.create(
                ranked("low", scene.pod("web").gpus(1).metadata(metadata -> metadata.addToLabels("app", "web")))));
        Pod queued = scene.awaitRunning(scene.create(scene.pod("queued")
                .gpus(1)
                .metadata(metadata -> metadata.addToLabels("kueue.x-k8s.io/managed", "true"))));
        Pod high = scene.create(ranked("high", scene.pod("high").gpus(1)));
        assertSpared(scene, high, web, queued);

        stage().plane().merge(budget, "status", "{\"status\": {\"disruptionsAllowed\": 1}}");
        awaitEviction(scene, web);

        // Its promise ends with the preemptor.
        scene.forceDelete(high);
        scene.forceDelete(web);
        scene.awaitRunning(scene.create(scene.pod("next").gpus(1)));
        assertThat(scene.read(queued).isMarkedForDeletion()).isFalse();
    }

    @Test
    void nobodyIsEvictedIfTheServerWouldRefuseToDeleteOneVictim() {
        Scene scene = stage().scene(Plugin.STOCK);
        scene.addNode("a", 2);
        List<Pod> victims = scene.awaitRunning(2, scene.burst("victim", 2, pod -> pod.gpus(1)));
        List<HasMetadata> policy = scene.apply("""
                apiVersion: admissionregistration.k8s.io/v1
                kind: ValidatingAdmissionPolicy
                metadata: {name: SCENE}
                spec:
                  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [pods]}]}
                  validations: [{expression: "request.namespace != 'SCENE' || request.name != 'victim-0'", message: it is kept}]
                ---
                apiVersion: admissionregistration.k8s.io/v1
                kind: ValidatingAdmissionPolicyBinding
                metadata: {name: SCENE}
                spec: {policyName: SCENE, validationActions: [Deny]}
                """);
        Waiting.eventually(() -> assertThatThrownBy(() -> stage().plane()
                        .admin()
                        .resource(victims.get(0))
                        .dryRun()
                        .delete())
                .hasMessageContaining("it is kept"));

        Pod high = scene.create(ranked("high", scene.pod("high").gpus(2)));

        Waiting.eventually(() ->
                assertThat(stage().berth().child().output()).contains(Pods.key(high) + " preempts nobody for now"));
        assertThat(victims).noneMatch(pod -> scene.read(pod).isMarkedForDeletion());
        policy.forEach(each -> stage().plane().admin().resource(each).delete());
        scene.forceDelete(high);
    }

    @Test
    void theDevicesOfAVictimsClaimGoToThePreemptor() {
        stage().plane().startClaimController();
        stage().plane().admin().resource(MockClaims.deviceClass()).serverSideApply();
        Scene scene = stage().scene(Plugin.DRA);
        scene.addNode("a", 1);
        Stream.of("victim", "high", "late").forEach(name -> scene.create(MockClaims.claim(scene.namespace(), name, 1)));
        Pod victim = scene.awaitRunning(scene.create(scene.pod("victim").claim("victim")));
        Pod late = scene.create(scene.pod("late").claim("late"));

        Pod high = scene.create(ranked("high", scene.pod("high").claim("high")));
        awaitEviction(scene, victim);
        scene.forceDelete(victim);

        scene.awaitRunning(high);
        scene.assertWaiting(late);
    }

    @Test
    void aLargePodThatHasWaitedLongHasRoomSavedAndEvictsNobody() {
        Scene scene = stage().scene(Plugin.STOCK);
        scene.addNode("a", 3);
        List<Pod> small = scene.awaitRunning(2, scene.burst("small", 2, pod -> pod.gpus(1)));
        Pod large = scene.create(scene.pod("large").gpus(3));
        scene.awaitReason(large, "since it has waited long");

        scene.forceDelete(small.get(0));
        Pod newcomer = scene.create(scene.pod("newcomer").gpus(1));
        assertThat(scene.assertWaiting(newcomer).getMessage()).contains("with room that is kept for another pod");
        Pod urgent = scene.awaitRunning(
                scene.create(ranked("polite", scene.pod("urgent").gpus(1))));
        assertThat(scene.read(small.get(1)).isMarkedForDeletion()).isFalse();

        Stream.of(newcomer, urgent, small.get(1)).forEach(scene::forceDelete);
        scene.awaitRunning(large);
    }
}
