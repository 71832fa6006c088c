package dev.berth.app.bench;

import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.SecureBroker;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;

/** From a process's end until a pod created at that moment is bound, with a standby for it, on an external broker. */
record FailoverBenchmark(Path folder) {
    /** By what was ended and how. */
    Map<String, List<Duration>> run(int times) throws Exception {
        Map<String, List<Duration>> results = new TreeMap<>();
        try (SecureBroker broker = new SecureBroker(folder);
                ControlPlane plane = new ControlPlane(folder);
                BindWatch binds = new BindWatch(plane.config(ControlPlane.User.ADMIN))) {
            plane.createAll(IntStream.range(0, 200)
                    .mapToObj(i -> new MockNode("node-" + i, Plugin.STOCK)
                            .cards(8, 81920)
                            .build())
                    .toList());
            Map<String, Deque<BerthProcess>> replicas = new TreeMap<>(Comparator.reverseOrder());
            for (String roles : List.of("ledger,api", "ingest,scheduler")) {
                replicas.put(roles, new ArrayDeque<>(List.of(start(broker, plane, roles))));
            }
            int pods = 0;
            try {
                for (int round = 0; round < 2 * times; round++) {
                    for (Map.Entry<String, Deque<BerthProcess>> each : replicas.entrySet()) {
                        each.getValue().add(start(broker, plane, each.getKey()));
                        BerthProcess active = each.getKey().startsWith("ledger")
                                ? activeLedger(broker, each.getValue())
                                : each.getValue().getFirst();
                        each.getValue().remove(active);
                        boolean clean = round % 2 == 0;
                        long start = System.nanoTime();
                        active.child().signal(clean ? "TERM" : "KILL");
                        active.child().awaitExit();
                        plane.createAll(List.of(
                                new MockPod("default", "pod-" + ++pods).gpus(1).build()));
                        binds.await(pods);
                        results.computeIfAbsent(
                                        each.getKey() + (clean ? " stopped" : " killed"), unused -> new ArrayList<>())
                                .add(Duration.ofNanos(binds.lastNanos() - start));
                    }
                }
            } finally {
                replicas.values().forEach(left -> left.forEach(BerthProcess::close));
            }
        }
        return results;
    }

    /** The one that has the partition, once the group has settled. */
    private static BerthProcess activeLedger(SecureBroker broker, Collection<BerthProcess> both) throws Exception {
        Thread.sleep(3000);
        try (Admin admin = broker.admin()) {
            String id =
                    admin
                            .describeConsumerGroups(List.of("berth.ledger"))
                            .all()
                            .get()
                            .get("berth.ledger")
                            .members()
                            .stream()
                            .filter(member ->
                                    !member.assignment().topicPartitions().isEmpty())
                            .findFirst()
                            .orElseThrow()
                            .groupInstanceId()
                            .orElseThrow();
            for (BerthProcess each : both) {
                if (Files.readString(each.dataDir().resolve("berth.properties"))
                        .contains("id=" + id.replaceFirst("-\\d+$", ""))) {
                    return each;
                }
            }
            throw new IllegalStateException("neither is " + id);
        }
    }

    private BerthProcess start(SecureBroker broker, ControlPlane plane, String roles) throws IOException {
        return new BerthProcess(
                        folder,
                        "run",
                        "--roles",
                        roles,
                        "--partitions",
                        1,
                        "--kafka",
                        broker.address(),
                        "--kafka-config",
                        broker.clientFile("admin"),
                        "--kubeconfig",
                        Contender.kubeconfig(plane))
                .start();
    }
}
