package dev.berth.app.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.Audit;
import dev.berth.app.rig.Child;
import dev.berth.app.rig.ClaimAudit;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Waiting;
import dev.berth.simulator.MockClaims;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.AffinityBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodAffinity;
import io.fabric8.kubernetes.api.model.PodAffinityTerm;
import io.fabric8.kubernetes.api.model.PodAffinityTermBuilder;
import io.fabric8.kubernetes.api.model.PodAntiAffinity;
import io.fabric8.kubernetes.api.model.TopologySpreadConstraintBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Whole-GPU pods bound per second, by Berth and by kube-scheduler, each time on a fresh control plane. */
record RateBenchmark(Path folder, int nodes, int pods) {
    static final int MISFITS = 10_000;

    static final int GPUS_PER_NODE = 8;
    static final int WARM_UP_PODS = 200;

    private static final String ZONE = "topology.kubernetes.io/zone";
    private static final int ZONES = 10;
    private static final int REPLICAS = 100;
    private static final int MISFIT_SHAPES = 100;

    record Result(double podsPerSecond, double cpuSeconds) {}

    /** The pods exist before the scheduler starts. From the first bind to the last. */
    Result backlog(Contender contender, boolean constrained) throws Exception {
        try (ControlPlane plane = cluster();
                BindWatch binds = new BindWatch(plane.config(ControlPlane.User.ADMIN))) {
            plane.createAll(constrained ? constrainedPods() : pods("pod", pods));
            return drain(contender, plane, binds);
        }
    }

    /** A backlog of pods that each have a claim of their own for one device. */
    Result claims(Contender contender) throws Exception {
        try (ControlPlane plane = new ControlPlane(folder);
                BindWatch binds = new BindWatch(plane.config(ControlPlane.User.ADMIN))) {
            List<MockNode> fleet = IntStream.range(0, nodes)
                    .mapToObj(i -> new MockNode("node-" + i, Plugin.DRA).cards(GPUS_PER_NODE, 81920))
                    .toList();
            plane.createAll(List.of(MockClaims.deviceClass()));
            plane.createAll(fleet.stream()
                    .<HasMetadata>flatMap(node -> Stream.of(node.build(), node.slice()))
                    .toList());
            plane.createAll(IntStream.range(0, pods)
                    .boxed()
                    .<HasMetadata>flatMap(i -> Stream.of(
                            MockClaims.claim("default", "pod-" + i, 1),
                            new MockPod("default", "pod-" + i).claim("pod-" + i).build()))
                    .toList());
            Result result = drain(contender, plane, binds);
            assertThat(new ClaimAudit(plane).faults()).isEmpty();
            return result;
        }
    }

    private Result drain(Contender contender, ControlPlane plane, BindWatch binds) throws IOException {
        try (Child scheduler = contender.launch(folder, plane)) {
            binds.await(1);
            Duration cpuBefore = scheduler.cpuTime();
            binds.await(pods);
            return result(
                    plane,
                    binds.lastNanos() - binds.firstNanos(),
                    scheduler.cpuTime().minus(cpuBefore));
        }
    }

    /** The pods are created at full speed under a scheduler that has bound a few. From the first creation to the last bind. */
    Result live(Contender contender, int misfits) throws Exception {
        try (ControlPlane plane = cluster();
                BindWatch binds = new BindWatch(plane.config(ControlPlane.User.ADMIN));
                Child scheduler = contender.launch(folder, plane)) {
            plane.apply(
                    "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: q, namespace: kube-public}\nspec: {hard: {limits.nvidia.com/gpumem: 1}}");
            plane.createAll(misfits(misfits));
            awaitConditions(plane, misfits);
            plane.createAll(pods("warm-up", WARM_UP_PODS));
            binds.await(WARM_UP_PODS);
            List<Pod> burst = pods("pod", pods);
            Duration cpuBefore = scheduler.cpuTime();
            long start = System.nanoTime();
            plane.createAll(burst);
            binds.await(WARM_UP_PODS + pods);
            return result(plane, binds.lastNanos() - start, scheduler.cpuTime().minus(cpuBefore));
        }
    }

    private Result result(ControlPlane plane, long nanos, Duration cpu) {
        assertThat(new Audit(plane.admin()).overbooked()).isEmpty();
        return new Result(pods / (nanos / 1e9), cpu.toMillis() / 1e3);
    }

    private ControlPlane cluster() throws Exception {
        ControlPlane plane = new ControlPlane(folder);
        plane.createAll(IntStream.range(0, nodes)
                .mapToObj(i -> new MockNode("node-" + i, Plugin.STOCK)
                        .label(ZONE, "zone-" + i % ZONES)
                        .cards(GPUS_PER_NODE, 81920)
                        .build())
                .toList());
        return plane;
    }

    /** Workloads whose replicas each want a node to themselves, and to be spread evenly over the zones. */
    private List<Pod> constrainedPods() {
        List<Pod> all = pods("pod", pods);
        for (int i = 0; i < all.size(); i++) {
            Map<String, String> app = Map.of("app", "app-" + i / REPLICAS);
            LabelSelector replicas = new LabelSelector(List.of(), app);
            PodAffinityTerm apart = new PodAffinityTermBuilder()
                    .withLabelSelector(replicas)
                    .withTopologyKey("kubernetes.io/hostname")
                    .build();
            all.get(i).getMetadata().setLabels(app);
            all.get(i)
                    .getSpec()
                    .setAffinity(new AffinityBuilder()
                            .withPodAntiAffinity(new PodAntiAffinity(List.of(), List.of(apart)))
                            .build());
            all.get(i)
                    .getSpec()
                    .setTopologySpreadConstraints(List.of(new TopologySpreadConstraintBuilder()
                            .withLabelSelector(replicas)
                            .withTopologyKey(ZONE)
                            .withMaxSkew(1)
                            .withWhenUnsatisfiable("DoNotSchedule")
                            .build()));
        }
        return all;
    }

    /** A third each: too large for any node, waiting for a pod that never comes, and over their namespace's quota. */
    private static List<Pod> misfits(int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> {
                    int shape = i % MISFIT_SHAPES;
                    MockPod pod = new MockPod("kube-public", "misfit-" + i);
                    PodAffinityTerm absent = new PodAffinityTermBuilder()
                            .withLabelSelector(new LabelSelector(List.of(), Map.of("app", "absent-" + shape)))
                            .withTopologyKey(ZONE)
                            .build();
                    return (switch (shape % 3) {
                                case 0 -> pod.container(Map.of("cpu", 200 + shape));
                                case 1 ->
                                    pod.container(Map.of("cpu", 1))
                                            .spec(spec -> spec.withAffinity(new AffinityBuilder()
                                                    .withPodAffinity(new PodAffinity(List.of(), List.of(absent)))
                                                    .build()));
                                default -> pod.share(1000 + shape);
                            })
                            .build();
                })
                .toList();
    }

    /** Each has been tried and told so, as in a cluster that has long had a queue. */
    private static void awaitConditions(ControlPlane plane, int misfits) {
        Waiting.within(Duration.ofMinutes(10))
                .pollInterval(Duration.ofSeconds(5))
                .until(() -> plane.admin()
                                .raw("/api/v1/namespaces/kube-public/pods")
                                .split("\"type\":\"PodScheduled\"", -1)
                                .length
                        > misfits);
    }

    private static List<Pod> pods(String prefix, int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> new MockPod("default", prefix + "-" + i)
                        .container(Map.of("nvidia.com/gpu", 1, "cpu", 4, "memory", "16Gi"))
                        .build())
                .toList();
    }
}
