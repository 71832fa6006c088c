package dev.berth.app.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.Audit;
import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Crds;
import dev.berth.app.rig.Parallel;
import dev.berth.app.rig.Waiting;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** How soon a switch's fault is in force, and how long a large gang takes to decide, on 5,000 nodes. */
record GangBenchmark(Path folder) {
    static final int NODES = 5000;
    static final int MEMBERS = 1024;

    private static final int NODES_PER_LEAF = 20;
    private static final int NODES_PER_SPINE = 500;

    /** The first of each list is the first that the process has done. */
    record Result(List<Duration> faults, List<Duration> decisions, List<Duration> binds) {}

    Result run(int times) throws Exception {
        Result result = new Result(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        try (ControlPlane plane = new ControlPlane(folder);
                BindWatch binds = new BindWatch(plane.config(ControlPlane.User.ADMIN))) {
            Crds.install(plane);
            Network network = new Network(
                    plane,
                    IntStream.range(0, NODES)
                            .mapToObj(i -> new NetworkTrace.Host(
                                    "node-" + i,
                                    List.of("leaf-" + i / NODES_PER_LEAF, "spine-" + i / NODES_PER_SPINE, "core")))
                            .toList());
            network.addNodes();
            network.addSwitches();
            try (BerthProcess berth =
                    new BerthProcess(folder, "run", "--kubeconfig", Contender.kubeconfig(plane)).start()) {
                for (int i = 0; i < times; i++) {
                    String node = "node-" + i * NODES_PER_LEAF;
                    long start = System.nanoTime();
                    network.setStatus("leaf-" + i, "NetworkUnavailable", true);
                    Waiting.eventually(() -> assertThat(berth.list("devices?node=" + node))
                            .noneMatch(device -> device.path("reasons").isEmpty()));
                    result.faults().add(Duration.ofNanos(System.nanoTime() - start));
                }
                for (int i = 0; i < times; i++) {
                    timeGang(network, berth, binds, i, result);
                }
                assertThat(new Audit(plane.admin()).overbooked()).isEmpty();
            }
        }
        return result;
    }

    /** The members wait for their PodGroup, so that the time to create them is not counted. */
    private static void timeGang(Network network, BerthProcess berth, BindWatch binds, int number, Result result) {
        String gang = "gang-" + number;
        List<Pod> pods = network.addMembers(gang, MEMBERS);
        Waiting.within(Duration.ofMinutes(2))
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> network.plane()
                                .admin()
                                .raw("/api/v1/namespaces/default/pods")
                                .split("PodGroup of its gang", -1)
                                .length
                        > MEMBERS);
        long start = System.nanoTime();
        network.addGroup(gang, MEMBERS);
        Waiting.eventually(() ->
                assertThat(berth.get("/api/v1/allocations?limit=1").body()).contains(gang));
        result.decisions().add(Duration.ofNanos(System.nanoTime() - start));
        binds.await((number + 1) * MEMBERS);
        result.binds().add(Duration.ofNanos(binds.lastNanos() - start));
        Parallel.forEach(
                pods,
                32,
                pod -> network.plane().admin().resource(pod).withGracePeriod(0).delete());
        Waiting.eventually(() -> assertThat(berth.list("allocations")).isEmpty());
    }
}
