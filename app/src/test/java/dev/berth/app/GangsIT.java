package dev.berth.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.ClaimAudit;
import dev.berth.app.rig.Scene;
import dev.berth.app.rig.Tollgate;
import dev.berth.app.rig.Waiting;
import dev.berth.core.place.Peers;
import dev.berth.kube.Pods;
import dev.berth.kube.Untyped;
import dev.berth.kube.gang.GangRef;
import dev.berth.simulator.MockClaims;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMetaFluent;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Gangs and their topology, on a real API server. */
class GangsIT extends OnGangStage {
    @Override
    protected List<String> berthFlags() {
        return List.of("--scheduler-name", "berth,volcano");
    }

    private Scene nodes(Plugin plugin, String... names) {
        Scene scene = stage().scene(plugin);
        Stream.of(names).forEach(name -> scene.addNode(name, 8));
        return scene;
    }

    @ParameterizedTest
    @EnumSource(
            value = Plugin.class,
            names = {"STOCK", "HAMI_2_10"})
    void r17TwoGangsThatEachNeedEverything(Plugin plugin) {
        Scene scene = nodes(plugin, "a", "b", "c", "d");
        List<Pod> first = new ArrayList<>();
        List<Pod> second = new ArrayList<>();
        podGroup(scene, "g", "minMember: 4");
        podGroup(scene, "h", "minMember: 4");
        for (int rank = 0; rank < 4; rank++) {
            if (rank == 3) {
                scene.awaitReason(first.get(0), "is waiting for 1 more member");
                assertThat(scene.allocations()).isEmpty();
            }
            first.add(scene.create(member(scene, "g", rank).gpus(8)));
            second.add(scene.create(member(scene, "h", rank).gpus(8)));
        }

        scene.awaitRunning(4, first);
        scene.awaitRunning(0, second);
        scene.awaitReason(second.get(0), "needs 4 members placed at once, and there is room for none");
        assertThat(stage().berth()
                        .get("/api/v1/why?pod=h-0&namespace=" + scene.namespace())
                        .body())
                .contains("needs 4 members placed at once");

        first.forEach(scene::forceDelete);
        assertThat(nodesOf(scene, second)).containsExactlyInAnyOrder("a", "b", "c", "d");
    }

    @ParameterizedTest
    @CsvSource({"highestTierAllowed: 1, false", "highestTierName: leaf, true"})
    void r19AGangThatMustStayUnderOneSwitch(String limit, boolean faulty) {
        Scene scene = nodes(Plugin.HAMI_2_10, "s1-a", "s2-a", "s3-a");
        List<HasMetadata> leaves =
                Stream.of("s1", "s2", "s3").map(name -> leaf(scene, name)).toList();
        spine(scene, "top", "s1", "s2", "s3");
        podGroup(scene, "g", "minMember: 2, networkTopology: {mode: hard, " + limit + "}");
        List<Pod> gang = members(scene, "g", 2, 8);
        scene.awaitReason(gang.get(0), "under one healthy switch of tier 1 or lower");
        scene.awaitRunning(0, gang);

        if (faulty) {
            setCondition(leaves.get(1), "NetworkUnavailable", true);
            awaitFaults(scene, "s2: switch s2", "s2-a: switch s2");
        }
        scene.addNode("s2-b", 8);
        if (faulty) {
            awaitFaults(scene, "s2: switch s2", "s2-a: switch s2", "s2-b: switch s2");
            scene.awaitRunning(0, gang);
            setCondition(leaves.get(1), "NetworkUnavailable", false);
        }

        assertThat(nodesOf(scene, gang)).containsExactlyInAnyOrder("s2-a", "s2-b");
    }

    @Test
    void r20TwoTeamsWantTheSameNode() {
        Scene scene = nodes(Plugin.STOCK, "s-a", "s-b", "s-c", "s-d");
        Scene other = stage().scene(Plugin.STOCK);
        leaf(scene, "s");
        for (int round = 0; round < 20; round++) {
            String name = "g" + round;
            podGroup(scene, name, "minMember: 4, networkTopology: {highestTierAllowed: 1}");
            List<Pod> gang = IntStream.range(0, 4)
                    .mapToObj(rank -> member(scene, name, rank).gpus(8).build())
                    .toList();
            Pod single = scene.pod(name)
                    .gpus(8)
                    .metadata(metadata -> metadata.withNamespace(other.namespace()))
                    .build();
            // Every other time the gang has a head start, or the single pod would nearly always win.
            stage().plane()
                    .createAll(
                            round % 2 == 0
                                    ? Stream.concat(gang.stream(), Stream.of(single))
                                            .toList()
                                    : gang);
            if (round % 2 != 0) {
                scene.create(single);
            }
            Waiting.eventually(() -> assertThat(List.of(scene.read(single), scene.read(gang.get(0))))
                    .anyMatch(pod -> Pods.nodeOf(pod) != null));
            boolean singleWon = Pods.nodeOf(scene.read(single)) != null;
            List<Pod> winner = singleWon ? List.of(single) : gang;
            List<Pod> loser = singleWon ? gang : List.of(single);

            winner.forEach(scene::awaitRunning);
            assertThat((singleWon ? scene : other).allocations().keySet())
                    .noneMatch(pod -> pod.equals(name) || pod.startsWith(name + "-"));
            assertThat(loser).allMatch(pod -> Pods.nodeOf(scene.read(pod)) == null);
            winner.forEach(scene::forceDelete);
            loser.forEach(scene::awaitRunning);
            loser.forEach(scene::forceDelete);
        }
    }

    @Test
    void aLimitThatCannotBeUnderstoodIsReportedAndHoldsUpNobodyElse() {
        Scene scene = nodes(Plugin.STOCK, "s-a");
        leaf(scene, "s");
        podGroup(scene, "named", "minMember: 1, networkTopology: {highestTierName: lief}");
        Pod named = members(scene, "named", 1, 1).get(0);
        Pod orphan = members(scene, "orphan", 1, 1).get(0);
        Pod annotated = scene.create(scene.pod("annotated")
                .gpus(1)
                .metadata(metadata -> metadata.addToAnnotations("volcano.sh/network-topology-highest-tier", "one")));

        scene.awaitRunning(scene.create(scene.pod("plain").gpus(1)));
        scene.awaitReason(named, "names the tier \"lief\", which no switch has");
        scene.awaitReason(orphan, "the PodGroup of its gang " + scene.namespace() + "/orphan does not exist");
        scene.awaitReason(annotated, "has the highest tier \"one\"");

        podGroup(scene, "orphan", "minMember: 1");
        scene.awaitRunning(orphan);
    }

    @Test
    void gangsOfSchedulerPluginsAndOfKueueWaitUntilAllFitInAnyDialect() {
        Scene scene = nodes(Plugin.DRA, "a");
        stage().plane().admin().resource(MockClaims.deviceClass()).serverSideApply();
        scene.apply(
                "apiVersion: scheduling.x-k8s.io/v1alpha1\nkind: PodGroup\nmetadata: {name: g, namespace: SCENE}\nspec: {minMember: 2}");
        BiFunction<String, Consumer<ObjectMetaFluent<?>>, List<Pod>> pair =
                (name, marks) -> Stream.of(name + "-0", name + "-1")
                        .map(pod -> {
                            scene.create(MockClaims.claim(scene.namespace(), pod, 5));
                            return scene.create(scene.pod(pod).claim(pod).metadata(marks));
                        })
                        .toList();
        List<Pod> plugins = pair.apply("first", metadata -> metadata.addToLabels(GangRef.COSCHEDULING_LABEL, "g"));
        List<Pod> kueue = pair.apply(
                "second",
                metadata -> metadata.addToLabels(GangRef.KUEUE_LABEL, "g")
                        .addToAnnotations("kueue.x-k8s.io/pod-group-total-count", "2"));
        scene.awaitReason(plugins.get(0), "g (scheduler-plugins) needs 2 members");
        scene.awaitReason(kueue.get(0), "g (Kueue) needs 2 members");
        assertThat(scene.allocations()).isEmpty();

        scene.addNode("b", 8);
        scene.awaitRunning(2, plugins);
        scene.awaitRunning(0, kueue);
        scene.addNode("c", 10);

        assertThat(nodesOf(scene, kueue)).containsExactly("c", "c");
        assertThat(new ClaimAudit(stage().plane()).faults()).isEmpty();
    }

    @Test
    void aVolcanoJobIsAdmittedWaitsForEachTaskAndHasLostMembersReplacedNearby() {
        Scene scene = nodes(Plugin.STOCK, "s1-a", "s1-b", "s1-c", "s2-a", "s2-b", "s2-c", "s2-d");
        leaf(scene, "s1");
        leaf(scene, "s2");
        HasMetadata group = podGroup(scene, "job", "minMember: 3, minTaskMember: {launcher: 1, worker: 2}");
        awaitPhase(group, "Inqueue");
        BiFunction<String, MockPod, Pod> create =
                (task, pod) -> scene.create(pod.spec(spec -> spec.withSchedulerName("volcano"))
                        .metadata(metadata -> metadata.addToAnnotations("volcano.sh/task-spec", task)));
        List<Pod> workers = IntStream.range(0, 3)
                .mapToObj(rank ->
                        create.apply("worker", member(scene, "job", rank).gpus(8)))
                .toList();
        scene.awaitReason(workers.get(0), "is waiting for 1 more member");

        Pod launcher = create.apply("launcher", member(scene, "job", "launcher").container(Map.of("cpu", 1)));
        assertThat(nodesOf(scene, workers)).containsExactly("s1-a", "s1-b", "s1-c");
        assertThat(nodesOf(scene, List.of(launcher)).get(0)).startsWith("s1-");
        awaitPhase(group, "Running");

        scene.setPhase(launcher, "Succeeded");
        scene.setPhase(workers.get(1), "Failed");
        Pod replacement = create.apply("worker", member(scene, "job", "again").gpus(8));
        assertThat(nodesOf(scene, List.of(replacement))).containsExactly("s1-b");
        Stream.of(workers.get(0), workers.get(2), replacement).forEach(pod -> scene.setPhase(pod, "Succeeded"));
        awaitPhase(group, "Completed");
    }

    @Test
    void aMemberWhoseBindIsRefusedIsPlacedAgain() throws IOException {
        Scene scene = nodes(Plugin.STOCK, "a", "b");
        podGroup(scene, "g", "minMember: 2");
        try (Tollgate gate = new Tollgate(stage().plane(), scene.namespace())) {
            gate.awaitInForce(scene);
            AtomicBoolean refused = new AtomicBoolean();
            gate.rule(write -> write.name().equals("g-1") && !refused.getAndSet(true)
                    ? Tollgate.Ruling.REFUSE
                    : Tollgate.Ruling.ALLOW);

            assertThat(nodesOf(scene, members(scene, "g", 2, 8))).containsExactlyInAnyOrder("a", "b");
            assertThat(refused).isTrue();
        }
    }

    @Test
    void aFaultySpineSplitsTheClusterForGangsAlone() {
        Scene scene = nodes(Plugin.STOCK, "s1-a", "s1-b", "s2-a", "s2-b");
        leaf(scene, "s1");
        leaf(scene, "s2");
        HasMetadata top = spine(scene, "top", "s1", "s2");
        setCondition(top, "HyperNodeSystemFailure", true);
        awaitFaults(scene, "top: switch top");
        podGroup(scene, "wide", "minMember: 3");
        podGroup(scene, "narrow", "minMember: 2");
        List<Pod> wide = members(scene, "wide", 3, 8);
        scene.awaitReason(wide.get(0), "there is room for at most 2. It cannot use");

        List<Pod> narrow = members(scene, "narrow", 2, 8);
        assertThat(nodesOf(scene, narrow)).containsExactly("s1-a", "s1-b");
        narrow.forEach(scene::forceDelete);
        setCondition(top, "HyperNodeSystemFailure", false);
        scene.awaitRunning(3, wide);

        setCondition(top, "SystemFailure", true);
        Waiting.eventually(() -> assertThat(events(wide.get(2), "HardwareFault"))
                .singleElement()
                .asString()
                .contains("Its switch " + scene.nodeName("top"), "LinkDown: port 7"));
    }

    @Test
    void aPodOfAnAppGroupGoesAsNearToItsDependencyAsThereIsRoom() {
        Scene scene = stage().scene(Plugin.STOCK);
        Stream.of("z1", "z2", "z3", "z4")
                .forEach(zone -> scene.create(scene.node(zone)
                        .cards(1, Scene.CARD_MIB)
                        .label("topology.kubernetes.io/region", "r")
                        .label("topology.kubernetes.io/zone", zone)
                        .build()));
        BiFunction<String, String, MockPod> pod = (name, workload) -> scene.pod(name)
                .gpus(1)
                .metadata(metadata ->
                        metadata.addToLabels(Peers.APP, "app").addToLabels(Peers.APP + ".workload", workload));
        Pod store = scene.create(pod.apply("store", "store").pinTo(scene.nodeName("z1")));
        scene.awaitReason(store, "its AppGroup app does not exist");
        scene.apply("""
                apiVersion: networktopology.diktyo.x-k8s.io/v1alpha1
                kind: NetworkTopology
                metadata: {name: nt-default, namespace: SCENE}
                spec:
                  configmapName: metrics
                  weights:
                    - name: UserDefined
                      topologyList:
                        - topologyKey: topology.kubernetes.io/zone
                          originList:
                            - {origin: z2, costList: [{destination: z1, networkCost: 31}]}
                            - {origin: z3, costList: [{destination: z1, networkCost: 30}]}
                            - {origin: z4, costList: [{destination: z1, networkCost: 5}]}
                ---
                apiVersion: appgroup.diktyo.x-k8s.io/v1alpha1
                kind: AppGroup
                metadata: {name: app, namespace: SCENE}
                spec:
                  numMembers: 2
                  topologySortingAlgorithm: KahnSort
                  workloads:
                    - workload: {kind: Deployment, name: web, selector: web}
                      dependencies: [{workload: {kind: Deployment, name: store, selector: store}, maxNetworkCost: 30}]
                    - workload: {kind: Deployment, name: store, selector: store}
                """);
        scene.awaitRunning(store);

        assertThat(nodesOf(scene, List.of(scene.create(pod.apply("near", "web")))))
                .containsExactly("z4");
        assertThat(nodesOf(scene, List.of(scene.create(pod.apply("far", "web")))))
                .containsExactly("z3");
        Pod last = scene.create(pod.apply("too-far", "web"));
        scene.awaitReason(last, "1 too far from most of the pods that it depends on");
        scene.forceDelete(store);
        scene.awaitRunning(last);
    }

    private void awaitPhase(HasMetadata group, String phase) {
        Waiting.eventually(() -> assertThat(Untyped.of((GenericKubernetesResource)
                                stage().plane().admin().resource(group).require())
                        .at("/status/phase")
                        .asString(""))
                .isEqualTo(phase));
    }
}
