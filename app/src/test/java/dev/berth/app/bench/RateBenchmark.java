package dev.berth.app.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.Audit;
import dev.berth.app.rig.Child;
import dev.berth.app.rig.ControlPlane;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Whole-GPU pods bound per second, by Berth and by kube-scheduler, each time on a fresh control plane. */
record RateBenchmark(Path folder, int nodes, int pods) {
    static final int GPUS_PER_NODE = 8;
    static final int WARM_UP_PODS = 200;

    record Result(double podsPerSecond, double cpuSeconds) {}

    /** The pods exist before the scheduler starts. From the first bind to the last. */
    Result backlog(Contender contender) throws Exception {
        try (ControlPlane plane = cluster();
                BindWatch binds = new BindWatch(plane.config(ControlPlane.User.ADMIN))) {
            plane.createAll(pods("pod", pods));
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
    }

    /** The pods are created at full speed under a scheduler that has bound a few. From the first creation to the last bind. */
    Result live(Contender contender) throws Exception {
        try (ControlPlane plane = cluster();
                BindWatch binds = new BindWatch(plane.config(ControlPlane.User.ADMIN));
                Child scheduler = contender.launch(folder, plane)) {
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
                        .cards(GPUS_PER_NODE, 81920)
                        .build())
                .toList());
        return plane;
    }

    private static List<Pod> pods(String prefix, int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> new MockPod("default", prefix + "-" + i)
                        .container(Map.of("nvidia.com/gpu", 1, "cpu", 4, "memory", "16Gi"))
                        .build())
                .toList();
    }
}
