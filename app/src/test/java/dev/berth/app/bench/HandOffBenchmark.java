package dev.berth.app.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Kubelets;
import dev.berth.app.rig.Waiting;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** Shares aimed at one node, where hand-offs cannot overlap. Berth has only just started. */
record HandOffBenchmark(Path folder, int shares) {
    /** From the first creation until the plugin has served the last container. */
    Duration run() throws Exception {
        try (ControlPlane plane = new ControlPlane(folder);
                Kubelets kubelets = new Kubelets(plane);
                BerthProcess berth = new BerthProcess(folder, "run", "--kubeconfig", Contender.kubeconfig(plane))) {
            plane.createAll(List.of(
                    new MockNode("node", Plugin.HAMI_2_10).cards(8, 81920).build()));
            berth.start();
            List<Pod> pods = IntStream.range(0, shares)
                    .mapToObj(i ->
                            new MockPod("default", "share-" + i).share(4096).build())
                    .toList();

            long start = System.nanoTime();
            plane.createAll(pods);
            Waiting.within(Duration.ofMinutes(2)).until(() -> kubelets.podsServed() == shares);
            Duration taken = Duration.ofNanos(System.nanoTime() - start);

            assertThat(plane.admin().pods().inNamespace("default").list().getItems())
                    .hasSize(shares)
                    .allMatch(kubelets::gotItsOwnCards);
            return taken;
        }
    }
}
