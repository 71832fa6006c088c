package dev.berth.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.Child;
import dev.berth.app.rig.Scene;
import dev.berth.app.rig.Waiting;
import dev.berth.kube.Pods;
import dev.berth.kube.health.Cordons;
import dev.berth.kube.health.SwitchHealth;
import dev.berth.simulator.MockClaims;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.dataformat.yaml.YAMLMapper;

/** Faults of switches, nodes and devices, on a real API server. */
class HealthIT extends OnGangStage {
    @Override
    protected List<String> berthFlags() {
        return List.of("--fault-conditions", "default,FabricReady=False", "--topology-labels", "rack,row");
    }

    @AfterEach
    void removeHyperNodes() {
        stage().plane()
                .admin()
                .genericKubernetesResources("topology.volcano.sh/v1alpha1", "HyperNode")
                .delete();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"HyperNodeSystemFailure", "HyperNodeNetworkUnavailable", "SystemFailure", "NetworkUnavailable"})
    void aFaultyLeafTakesNoNewGpuPodsAndEvictsNone(String condition) {
        Scene scene = stage().scene(Plugin.HAMI_2_10);
        scene.addNode("s-a", 2);
        HasMetadata leaf = leaf(scene, "s");
        Pod running = scene.awaitRunning(scene.createWhole("running"));

        setCondition(leaf, condition, true);
        awaitFaults(scene, "s: switch s", "s-a: switch s");
        Pod late = scene.createWhole("late");
        assertThat(scene.assertWaiting(late).getMessage())
                .contains("1 with a GPU fault (switch " + scene.nodeName("s") + ")");
        scene.awaitRunning(scene.create(scene.pod("cpu").container(Map.of("cpu", 1))));
        assertThat(stage().berth().list("faults?node=" + scene.nodeName("s-a")))
                .singleElement()
                .satisfies(fault ->
                        assertThat(fault.path("pods").toString()).isEqualTo("[\"" + Pods.key(running) + "\"]"));
        Waiting.eventually(() -> assertThat(events(running, "HardwareFault")).hasSize(1));

        setCondition(leaf, condition, false);
        scene.awaitRunning(late);
        assertThat(scene.read(running).isMarkedForDeletion()).isFalse();
    }

    @Test
    void listedNodesCountByAnnotationAndWithThePatchInEitherList() throws IOException {
        Scene scene = stage().scene(Plugin.STOCK);
        Stream.of("s-a", "s-b", "s-c", "s-d").forEach(node -> scene.addNode(node, 1));
        HasMetadata leaf = leaf(scene, "s");
        String lists =
                "{\"status\": {\"unhealthyNodeNames\": [\"SCENE-s-b\"], \"unhealthyNodes\": [{\"name\": \"SCENE-s-c\", \"reason\": \"RDMA\"}]}}"
                        .replace("SCENE", scene.namespace());
        stage().plane().merge(leaf, "status", lists);
        scene.annotate(leaf, SwitchHealth.ANNOTATION, scene.nodeName("s-a"));
        awaitFaults(scene, "s-a: switch s");

        String patch = new YAMLMapper()
                .readTree(BerthProcess.ROOT.resolve("deploy/hypernode-health-patch.yaml"))
                .toString();
        stage().plane()
                .admin()
                .apiextensions()
                .v1()
                .customResourceDefinitions()
                .withName("hypernodes.topology.volcano.sh")
                .patch(PatchContext.of(PatchType.JSON), patch);
        // For some seconds, watches that began before the patch still prune.
        Waiting.eventually(() -> {
            stage().plane().merge(leaf, "status", lists.replace("RDMA", "RDMA " + System.nanoTime()));
            assertThat(stage().berth().get("/api/v1/faults").body()).contains("listed as unhealthy: RDMA");
        });

        awaitFaults(scene, "s-a: switch s", "s-b: switch s", "s-c: switch s");
        assertThat(nodesOf(scene, scene.awaitRunning(1, scene.burst("p", 2, pod -> pod.gpus(1)))))
                .containsExactly("s-d");
    }

    @Test
    void eachSourceClearsOnlyItsOwnSignal(@TempDir Path folder) {
        Scene scene = stage().scene(Plugin.HAMI_2_10);
        Node node = scene.addNode("a", 1);
        String card = scene.card("a", 0);
        Pod running = scene.awaitRunning(scene.create(scene.pod("running").share(1000)));

        assertThat(berth(folder, "cordon", card, "--reason", "ticket 7").awaitExit())
                .isZero();
        setCondition(node, "GpuMemWatch", true);
        awaitFaults(scene, "GPU-a-0: cordon", "a: condition GpuMemWatch");
        assertThat(berth(folder, "faults", "--server", stage().berth().url(), "--node", scene.nodeName("a"))
                        .output())
                .containsPattern("device +" + card + " .* cordon +ticket 7 +" + Pods.key(running));
        Pod late = scene.create(scene.pod("late").share(1000));

        setCondition(node, "FabricReady", false);
        awaitFaults(scene, "GPU-a-0: cordon", "a: condition FabricReady");
        setCondition(node, "FabricReady", true);
        awaitFaults(scene, "GPU-a-0: cordon");
        scene.awaitReason(late, "short of healthy cards");

        assertThat(berth(folder, "uncordon", card).awaitExit()).isZero();
        scene.awaitRunning(late);
        assertThat(berth(folder, "cordon", "GPU-none", "--reason", "x").output())
                .startsWith("berth: there is no device GPU-none");
    }

    @Test
    void aCordonClosesADeviceOfADriver(@TempDir Path folder) {
        Scene scene = stage().scene(Plugin.DRA);
        stage().plane().admin().resource(MockClaims.deviceClass()).serverSideApply();
        scene.addNode("a", 1);

        assertThat(berth(folder, "cordon", scene.card("a", 0), "--reason", "hot")
                        .awaitExit())
                .isZero();
        awaitFaults(scene, "GPU-a-0: cordon");
        scene.create(MockClaims.claim(scene.namespace(), "c", 1));
        Pod pod = scene.create(scene.pod("p").claim("c"));
        scene.awaitReason(pod, "short of healthy cards");

        scene.annotate(scene.read(scene.node("a").build()), Cordons.ANNOTATION, null);
        scene.awaitRunning(pod);
    }

    @Test
    void labelsMakeTheTreeUntilThereAreHyperNodesAndBadOnesAreNamed(@TempDir Path folder) {
        Scene scene = stage().scene(Plugin.STOCK);
        Map.of("a", "east", "b", "west", "c", "west")
                .forEach((node, row) -> scene.create(scene.node(node)
                        .cards(1, Scene.CARD_MIB)
                        .label("rack", "1")
                        .label("row", row)
                        .build()));
        podGroup(scene, "g", "minMember: 2, networkTopology: {highestTierName: rack}");
        assertThat(nodesOf(scene, members(scene, "g", 2, 1))).containsExactly("b", "c");
        assertThat(berth(
                                folder,
                                "switches",
                                "--server",
                                stage().berth().url(),
                                "--node",
                                scene.nodeName("b"),
                                "-o",
                                "csv")
                        .output())
                .endsWith("test,west,2,row,,2,,\ntest,west/1,1,rack,west,2,,\n");

        hyperNode(
                scene, "bomb", "tier: 1", "{type: Node, selector: {regexMatch: {pattern: '((a{1000}){1000}){1000}'}}}");
        leaf(scene, "shared");
        spine(scene, "x", "y", "shared");
        spine(scene, "y", "x", "shared");

        Waiting.eventually(() -> assertThat(stage().berth().child().output().replace(scene.nodeName(""), ""))
                .contains(
                        "HyperNode bomb: its pattern",
                        "HyperNode x: it is in a cycle",
                        "HyperNode y: it is in a cycle",
                        "HyperNode shared: it has 2 parents"));
        Waiting.eventually(() -> assertThat(stage().berth().list("switches?limit=3"))
                .hasSize(4)
                .allMatch(item -> item.path("problem").isString()));
        assertThat(berth(folder, "check").output())
                .containsPattern("FAIL +switches +" + scene.nodeName("x") + " +it is in a cycle");
        scene.awaitRunning(scene.create(scene.pod("plain").gpus(1)));
    }

    @Test
    void checkNamesWhatToRenameInDiktyosOldShapeAndWritesNothing(@TempDir Path folder) throws IOException {
        String old = """
                # As Diktyo's documentation has it.
                ---
                apiVersion: scheduling.sigs.x-k8s.io/v1alpha1
                kind: NetworkTopology
                metadata: {name: net, namespace: default}
                spec:
                  configMapName: metrics
                  weights:
                    - name: UserDefined
                      costList:
                        - topologyKey: topology.kubernetes.io/zone
                          originCosts: [{origin: z1, costs: [{destination: z2, networkCost: 5}]}]
                ---
                """;
        String others = """
                apiVersion: diktyo.k8s.io/v1alpha1
                kind: AppGroup
                metadata: {name: app}
                spec: {workloads: [{workload: {kind: Deployment, name: web}}]}
                ---
                {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "typo"}, "date": {}}
                ---
                {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}}
                """;
        Child refused = berth(
                folder,
                "check",
                "-f",
                Files.writeString(folder.resolve("old.yaml"), "\uFEFF" + (old + others).replace("\n", "\r\n")));
        assertThat(refused.output())
                .contains(
                        "change apiVersion to networktopology.diktyo.x-k8s.io/v1alpha1",
                        "rename spec.configMapName to configmapName",
                        "rename spec.weights[].costList to topologyList",
                        "rename spec.weights[].costList[].originCosts to originList",
                        "rename spec.weights[].costList[].originCosts[].costs to costList",
                        "add spec.workloads[].workload.selector",
                        "unknown field \"date\"",
                        "the cluster serves no Widget in example.com/v1")
                .endsWith("9 findings\n");
        assertThat(refused.awaitExit()).isOne();

        String renamed = old.replace("scheduling.sigs", "networktopology.diktyo")
                .replace("configMapName", "configmapName")
                .replace("costList", "topologyList")
                .replace("originCosts", "originList")
                .replace("costs:", "costList:");
        Child taken = berth(
                folder, "check", "-f", Files.writeString(folder.resolve("new.yaml"), renamed, StandardCharsets.UTF_16));
        assertThat(taken.output()).contains("the API server would take it").endsWith("\n0 findings\n");
        assertThat(stage().plane()
                        .admin()
                        .raw("/apis/networktopology.diktyo.x-k8s.io/v1alpha1/namespaces/default/networktopologies/net"))
                .isNull();
        assertThat(berth(folder, "check", "-f", Files.writeString(folder.resolve("bad.yaml"), "a: ["))
                        .awaitExit())
                .isEqualTo(2);
    }
}
