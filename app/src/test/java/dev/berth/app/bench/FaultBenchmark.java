package dev.berth.app.bench;

import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Crds;
import dev.berth.app.rig.Parallel;
import dev.berth.kube.Pods;
import dev.berth.schemas.Placed;
import dev.berth.schemas.SignalCleared;
import dev.berth.schemas.SignalRaised;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;

/** Replays real faults over a real topology while gangs come and go, through the API server. */
final class FaultBenchmark {
    private static final List<Integer> GANG_SIZES = List.of(2, 2, 4, 4, 4, 8, 8, 16, 32, 64);
    private static final double LOAD = 0.85;
    private static final int CHANGES_PER_GANG = 4;

    private record Job(List<Pod> pods, List<NetworkTrace.Host> hosts) {}

    private final Path folder;
    private final List<NetworkTrace.Host> hosts;
    private final List<NetworkTrace.Change> changes;

    /** Nothing links the log's servers to the hosts, so each is given one at random. The hosts' names tell nothing either. */
    FaultBenchmark(Path folder, List<NetworkTrace.Host> hosts, List<NetworkTrace.Change> changes) {
        this.folder = folder;
        this.hosts = new ArrayList<>(hosts);
        this.changes = changes;
        Collections.shuffle(this.hosts, new Random(1));
    }

    /** Returns whether no pod went to a faulty node. */
    boolean run(PrintStream out) throws Exception {
        out.printf(
                "%d hosts, %d faults%n",
                hosts.size(),
                changes.stream().filter(NetworkTrace.Change::begins).count());
        return replay(true, out) & replay(false, out);
    }

    private boolean replay(boolean withSwitches, PrintStream out) throws Exception {
        try (ControlPlane plane = new ControlPlane(folder);
                BindWatch binds = new BindWatch(plane.config(ControlPlane.User.ADMIN))) {
            Crds.install(plane);
            Network network = new Network(plane, hosts);
            network.addNodes();
            if (withSwitches) {
                network.addSwitches();
            }
            try (BerthProcess berth =
                    new BerthProcess(folder, "run", "--kubeconfig", Contender.kubeconfig(plane)).start()) {
                List<Job> jobs = play(network, binds);
                List<Object> log = berth.events();
                long misplaced = placedOnFaultyNodes(log);
                out.printf(
                        "%-13s %d gangs, %d pods; %d node faults in the ledger, %d pods placed on one; a gang spans %.2f leaf switches and %.2f spines%n",
                        withSwitches ? "with switches" : "without",
                        jobs.size(),
                        jobs.stream().mapToInt(job -> job.pods().size()).sum(),
                        log.stream().filter(SignalRaised.class::isInstance).count(),
                        misplaced,
                        meanSpan(jobs, 0),
                        meanSpan(jobs, 1));
                return misplaced == 0;
            }
        }
    }

    /** It does not wait for Berth to see a fault, so placements race with them. */
    private List<Job> play(Network network, BindWatch binds) {
        Random random = new Random(2);
        int[] openFaults = new int[hosts.size()];
        List<Job> all = new ArrayList<>();
        List<Job> running = new ArrayList<>();
        int bound = 0;
        for (int i = 0; i < changes.size(); i++) {
            NetworkTrace.Change change = changes.get(i);
            openFaults[change.server()] += change.begins() ? 1 : -1;
            network.plane()
                    .merge(
                            new MockNode(hosts.get(change.server()).name(), Plugin.STOCK).build(),
                            "status",
                            "{\"status\": {\"conditions\": [{\"type\": \"XIDErrors\", \"status\": \""
                                    + (openFaults[change.server()] > 0 ? "True" : "False") + "\"}]}}");
            if (i % CHANGES_PER_GANG == 0) {
                int size = GANG_SIZES.get(random.nextInt(GANG_SIZES.size()));
                while (size
                                + running.stream()
                                        .mapToInt(job -> job.pods().size())
                                        .sum()
                        > LOAD * hosts.size()) {
                    Parallel.forEach(
                            running.remove(random.nextInt(running.size())).pods(),
                            8,
                            pod -> network.plane()
                                    .admin()
                                    .resource(pod)
                                    .withGracePeriod(0)
                                    .delete());
                }
                network.addGroup("gang-" + i, size);
                List<Pod> pods = network.addMembers("gang-" + i, size);
                bound += size;
                binds.await(bound);
                Set<String> nodes = pods.stream()
                        .map(pod -> Pods.nodeOf(
                                network.plane().admin().resource(pod).require()))
                        .collect(Collectors.toSet());
                all.add(new Job(
                        pods,
                        hosts.stream()
                                .filter(host -> nodes.contains(host.name()))
                                .toList()));
                running.add(all.get(all.size() - 1));
            }
        }
        return all;
    }

    private static long placedOnFaultyNodes(List<Object> log) {
        Set<List<String>> raised = new HashSet<>();
        long misplaced = 0;
        for (Object event : log) {
            if (event instanceof SignalRaised signal) {
                raised.add(List.of(signal.getNode(), signal.getSource()));
            } else if (event instanceof SignalCleared signal) {
                raised.remove(List.of(signal.getNode(), signal.getSource()));
            } else if (event instanceof Placed placed
                    && raised.stream()
                            .anyMatch(signal ->
                                    signal.get(0).equals(placed.getHolding().getNode()))) {
                misplaced++;
            }
        }
        return misplaced;
    }

    private static double meanSpan(List<Job> jobs, int tier) {
        return jobs.stream()
                .mapToLong(job -> job.hosts().stream()
                        .map(host -> host.switches().get(tier))
                        .distinct()
                        .count())
                .average()
                .orElseThrow();
    }
}
