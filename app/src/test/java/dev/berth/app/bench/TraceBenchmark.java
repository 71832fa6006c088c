package dev.berth.app.bench;

import dev.berth.app.rig.Agreement;
import dev.berth.app.rig.Audit;
import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Kubelets;
import dev.berth.app.rig.Waiting;
import dev.berth.kube.Pods;
import dev.berth.kube.hami.HamiSettings;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Schedules a production trace through a real API server, and judges the outcome from the API server alone. */
record TraceBenchmark(Path folder, List<Node> nodes, List<Pod> pods) {
    /** Returns whether nothing was found wrong. */
    boolean run(PrintStream out) throws Exception {
        try (ControlPlane plane = new ControlPlane(folder);
                BerthProcess berth = new BerthProcess(
                        folder, "run", "--kubeconfig", plane.kubeconfig(ControlPlane.User.BERTH, plane.port()))) {
            plane.createAll(nodes);
            plane.createAll(pods);
            try (Kubelets kubelets = new Kubelets(plane);
                    BindWatch binds = new BindWatch(plane.config(ControlPlane.User.ADMIN))) {
                long start = System.nanoTime();
                berth.start();
                Waiting.within(Duration.ofMinutes(15))
                        .pollInterval(Duration.ofSeconds(1))
                        .until(() -> isSettled(kubelets.mirror().pods()));
                out.printf(
                        "%,d nodes, %,d pods: the last bind came %.1f s after Berth's start and %.1f s after the first%n",
                        nodes.size(),
                        pods.size(),
                        (binds.lastNanos() - start) / 1e9,
                        (binds.lastNanos() - binds.firstNanos()) / 1e9);
                berth.child()
                        .output()
                        .lines()
                        .filter(line -> !line.contains(" INFO "))
                        .limit(20)
                        .forEach(out::println);
                out.printf(
                        "Berth's CPU, broker included: %d s%n",
                        berth.child().cpuTime().toSeconds());
                return judge(plane, kubelets, berth, out);
            }
        }
    }

    private static boolean isSettled(List<Pod> pods) {
        return pods.stream()
                .allMatch(pod -> Pods.nodeOf(pod) == null
                        ? !pod.getStatus().getConditions().isEmpty()
                        : !Pods.phase(pod).equals("Pending"));
    }

    private boolean judge(ControlPlane plane, Kubelets kubelets, BerthProcess berth, PrintStream out) {
        Audit audit = new Audit(plane.admin());
        List<Pod> withGpus = plane.admin().pods().inNamespace("default").list().getItems().stream()
                .filter(pod -> Pods.nodeOf(pod) != null && HamiSettings.DEFAULTS.wantsCards(pod))
                .toList();
        Map<String, Integer> findings = new LinkedHashMap<>();
        findings.put("cards or nodes overbooked", audit.overbooked().size());
        findings.put("pods waiting that would fit", audit.waitingThoughTheyFit().size());
        findings.put("pods that did not get their own cards", (int)
                withGpus.stream().filter(pod -> !kubelets.gotItsOwnCards(pod)).count());
        findings.put(
                "pods on which the ledger and the API server differ",
                Agreement.differences(plane, berth).size());

        double cards = berth.metric("berth_devices");
        out.printf(
                "%,d bound (%,d with GPUs), %,d waiting%n",
                pods.size() - audit.waiting(), withGpus.size(), audit.waiting());
        out.printf("%,.1f of %,.0f cards held (%.1f%%)%n", audit.cardsHeld(), cards, 100 * audit.cardsHeld() / cards);
        findings.forEach((what, count) -> out.printf("%d %s%n", count, what));
        return findings.values().stream().allMatch(count -> count == 0);
    }
}
