package dev.berth.simulator;

import dev.berth.kube.Pods;
import dev.berth.kube.hami.HamiRequests;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** A small mixed fleet with a working day: pods of three teams come and go, and now and then a card fails. */
public final class DemoFleet implements AutoCloseable {
    private static final Duration STEP = Duration.ofMillis(700);
    private static final int OPENING_BURST = 12;
    private static final int PENDING_MAX = 6;
    private static final int STEPS_PER_FAULT = 45;

    private final SimulatedCluster cluster;
    private final KubeletStandIn kubelets;
    private final List<MockNode> sharedNodes = new ArrayList<>();
    private final Map<String, Integer> stepsLeft = new HashMap<>();
    private final Random random = new Random(1);
    private final ScheduledExecutorService clock =
            Executors.newSingleThreadScheduledExecutor(work -> new Thread(work, "demo-fleet"));
    private int steps;
    private int arrivals;

    public DemoFleet(SimulatedCluster cluster) {
        this.cluster = cluster;
        for (int i = 1; i <= 3; i++) {
            sharedNodes.add(new MockNode("a100-" + i, Plugin.HAMI_2_10).cards(8, 81920));
        }
        for (int i = 1; i <= 2; i++) {
            sharedNodes.add(
                    new MockNode("a10-" + i, Plugin.HAMI_2_7).cards(4, 24576).model("NVIDIA A10"));
        }
        sharedNodes.forEach(node -> cluster.register(node.build()));
        cluster.register(new MockNode("t4-1", Plugin.STOCK)
                .cards(4, 15360)
                .model("Tesla T4")
                .build());
        cluster.put(MockClaims.deviceClass());
        for (int i = 1; i <= 2; i++) {
            MockNode node =
                    new MockNode("h100-" + i, Plugin.DRA).cards(4, 81559).model("NVIDIA H100 80GB HBM3");
            cluster.register(node.build());
            cluster.put(node.slice());
        }
        kubelets = new KubeletStandIn(cluster, cluster, Faults.NONE, Duration.ofSeconds(1), delivery -> {});
    }

    public void startWorkload() {
        for (int i = 0; i < OPENING_BURST; i++) {
            arrive();
        }
        Future<?> unused =
                clock.scheduleWithFixedDelay(this::step, STEP.toMillis(), STEP.toMillis(), TimeUnit.MILLISECONDS);
    }

    @Override
    public void close() {
        clock.shutdownNow();
        kubelets.close();
    }

    private void step() {
        int pending = 0;
        for (Pod pod : cluster.pods()) {
            String key = Pods.key(pod);
            if (Pods.nodeOf(pod) == null) {
                pending++;
            } else if (stepsLeft.merge(key, -1, Integer::sum) <= 0) {
                stepsLeft.remove(key);
                cluster.delete(key);
            }
        }
        if (pending < PENDING_MAX) {
            arrive();
        }
        if (++steps % STEPS_PER_FAULT == 0) {
            int turn = steps / STEPS_PER_FAULT - 1; // A card fails on an even turn, and recovers on the next.
            cluster.register(sharedNodes
                    .get(turn / 2 % sharedNodes.size())
                    .cardHealth(1, turn % 2 == 1)
                    .build());
        }
    }

    private void arrive() {
        int number = ++arrivals;
        int kind = random.nextInt(12);
        MockPod pod;
        if (kind < 4) {
            pod = new MockPod("serving", "model-" + number)
                    .container(Map.of(
                            HamiRequests.GPU,
                            1,
                            HamiRequests.MEMORY,
                            4096 << random.nextInt(4),
                            HamiRequests.CORES,
                            20));
        } else if (kind < 7) {
            pod = new MockPod("research", "notebook-" + number)
                    .container(Map.of(HamiRequests.GPU, 1, HamiRequests.MEMORY_PERCENT, 25));
        } else if (kind < 9) {
            cluster.put(MockClaims.claim("research", "tune-" + number, 1 + random.nextInt(2)));
            pod = new MockPod("research", "tune-" + number).claim("tune-" + number);
        } else {
            pod = new MockPod("training", "job-" + number).gpus(1 << random.nextInt(4));
        }
        stepsLeft.put(Pods.key(cluster.create(pod.build())), 8 + random.nextInt(45));
    }
}
