package dev.berth.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.Child;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Crds;
import dev.berth.app.rig.OnStage;
import dev.berth.app.rig.Scene;
import dev.berth.app.rig.Waiting;
import dev.berth.kube.Pods;
import dev.berth.kube.gang.GangRef;
import dev.berth.simulator.MockPod;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;

/** A stage that gains its CRDs while Berth runs, and short ways to write their objects. */
abstract class OnGangStage extends OnStage {
    @BeforeAll
    final void installCrds() throws IOException {
        Crds.install(stage().plane());
        Map.of("low", "value: 10", "high", "value: 100", "polite", "value: 100\npreemptionPolicy: Never")
                .forEach((name, fields) -> stage().plane()
                        .apply("apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: " + name + "}\n"
                                + fields));
        Waiting.eventually(
                () -> assertThat(stage().berth().child().output()).contains("gained or lost a kind", " again"));
        stage().berth().awaitReady();
    }

    static HasMetadata podGroup(Scene scene, String name, String spec) {
        return scene.apply("apiVersion: scheduling.volcano.sh/v1beta1\nkind: PodGroup\nmetadata: {name: " + name
                        + ", namespace: SCENE}\nspec: {" + spec + "}")
                .get(0);
    }

    /** Of tier 1, over the scene's nodes whose names begin with its own and a dash. */
    static HasMetadata leaf(Scene scene, String name) {
        return hyperNode(
                scene,
                name,
                "tier: 1, tierName: leaf",
                "{type: Node, selector: {regexMatch: {pattern: '^SCENE-" + name + "-'}}}");
    }

    static HasMetadata spine(Scene scene, String name, String... children) {
        return hyperNode(
                scene,
                name,
                "tier: 2",
                Stream.of(children)
                        .map(child -> "{type: HyperNode, selector: {exactMatch: {name: SCENE-" + child + "}}}")
                        .collect(Collectors.joining(",")));
    }

    static HasMetadata hyperNode(Scene scene, String name, String tier, String members) {
        return scene.apply("apiVersion: topology.volcano.sh/v1alpha1\nkind: HyperNode\nmetadata: {name: SCENE-" + name
                        + "}\nspec: {" + tier + ", members: [" + members + "]}")
                .get(0);
    }

    static MockPod member(Scene scene, String gang, Object rank) {
        return scene.pod(gang + "-" + rank)
                .metadata(metadata -> metadata.addToAnnotations(GangRef.VOLCANO_ANNOTATION, gang));
    }

    static List<Pod> members(Scene scene, String gang, int count, int cardsEach) {
        return scene.burst(
                gang,
                count,
                pod -> pod.gpus(cardsEach)
                        .metadata(metadata -> metadata.addToAnnotations(GangRef.VOLCANO_ANNOTATION, gang)));
    }

    static MockPod ranked(String priorityClass, MockPod pod) {
        return pod.spec(spec -> spec.withPriorityClassName(priorityClass));
    }

    /** Without the scene's name. */
    static List<String> nodesOf(Scene scene, List<Pod> pods) {
        return pods.stream()
                .map(scene::awaitRunning)
                .map(pod -> Pods.nodeOf(pod).substring(scene.nodeName("").length()))
                .toList();
    }

    final void setCondition(HasMetadata object, String type, boolean holds) {
        stage().plane().merge(object, "status", """
                {"status": {"conditions": [{"type": "%s", "status": "%s", "reason": "LinkDown", "message": "port 7", "lastTransitionTime": "2027-01-01T00:00:00Z"}]}}
                """.formatted(type, holds ? "True" : "False"));
    }

    /** As name and source. */
    final void awaitFaults(Scene scene, String... expected) {
        Waiting.eventually(() -> assertThat(stage().berth().list("faults").stream()
                        .filter(item -> item.path("name").asString().contains(scene.nodeName("")))
                        .map(item -> (item.path("name").asString() + ": "
                                        + item.path("source").asString())
                                .replace(scene.nodeName(""), "")))
                .containsExactlyInAnyOrder(expected));
    }

    final List<String> events(Pod pod, String reason) {
        return stage()
                .plane()
                .admin()
                .events()
                .v1()
                .events()
                .inNamespace(pod.getMetadata().getNamespace())
                .list()
                .getItems()
                .stream()
                .filter(event -> event.getReason().equals(reason)
                        && event.getRegarding()
                                .getName()
                                .equals(pod.getMetadata().getName()))
                .map(event -> event.getNote())
                .toList();
    }

    final Child berth(Path folder, Object... arguments) {
        return BerthProcess.run(
                folder,
                Map.of(
                        "BERTH_KUBECONFIG",
                        stage().plane()
                                .kubeconfig(
                                        ControlPlane.User.ADMIN, stage().plane().port())
                                .toString()),
                arguments);
    }
}
