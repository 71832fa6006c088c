package dev.berth.scheduler.bind;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Selections;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.Remit;
import dev.berth.kube.hami.HamiCards;
import dev.berth.kube.hami.HamiDecision;
import dev.berth.kube.hami.NodeLock;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Leaves a cluster ready for HAMi's scheduler, from the API server alone. Berth must have stopped. Running pods need
 * nothing: their annotations are all that HAMi counts by.
 */
public record Handback(ApiServer api, Mirror mirror, Remit remit, boolean dryRun, Consumer<String> report) {
    private static final Duration POLL = Duration.ofMillis(200);

    /** Returns what is still in the way when the time is up; nothing, if all is done. */
    public List<String> run(Duration patience) throws InterruptedException {
        long deadline = System.nanoTime() + patience.toNanos();
        Set<String> reported = new HashSet<>();
        while (true) {
            List<String> open = new ArrayList<>();
            Consumer<String> once = line -> {
                if (reported.add(line)) {
                    report.accept(line);
                }
            };
            // Decisions first: stripping one fails a Binding that is still on its way, and only then is its lock free.
            mirror.pods().stream().filter(this::hasOpenDecision).forEach(pod -> attempt(open, () -> strip(pod, once)));
            if (open.isEmpty()) {
                mirror.nodes().stream()
                        .filter(this::isOurs)
                        .forEach(node -> attempt(open, () -> settle(node, open, once)));
            }
            if (open.isEmpty() || dryRun || System.nanoTime() - deadline > 0) {
                return open;
            }
            Thread.sleep(POLL.toMillis());
        }
    }

    /** A pod's scheduler cannot be changed, so these would wait for ever. */
    public List<String> podsToRecreate() {
        return mirror.pods().stream()
                .filter(pod -> remit.serves(pod) && Pods.nodeOf(pod) == null && !Pods.isFinished(pod))
                .filter(pod -> !"hami-scheduler".equals(pod.getSpec().getSchedulerName()))
                .map(Pods::key)
                .sorted()
                .toList();
    }

    private boolean hasOpenDecision(Pod pod) {
        return remit.serves(pod)
                && Pods.nodeOf(pod) == null
                && !HamiDecision.cardKeys(pod).isEmpty();
    }

    private boolean isOurs(Node node) {
        return Selections.matches(remit.nodes(), node.getMetadata().getLabels()::get)
                && remit.hami().vendors().stream().anyMatch(vendor -> HamiCards.describes(node, vendor));
    }

    private void strip(Pod pod, Consumer<String> once) {
        if (!dryRun) {
            api.patch(pod, HamiDecision.strip(pod));
        }
        once.accept((dryRun ? "Would strip" : "Stripped") + " the decision from the unbound pod " + Pods.key(pod));
    }

    private void settle(Node node, List<String> open, Consumer<String> once) {
        String name = node.getMetadata().getName();
        NodeTurn turn = new NodeTurn(name, remit, api, mirror);
        String target = NodeLock.target(node);
        String caller =
                target != null && turn.needsLock(target, Duration.ZERO) ? target : turn.caller(mirror.podsOn(name));
        if (caller != null) {
            open.add("the hand-off of " + caller + " on " + name + " has not ended");
            once.accept((dryRun ? "Would wait" : "Waiting") + " for the hand-off of " + caller + " on " + name);
        } else if (NodeLock.isSet(node)) {
            if (!dryRun) {
                api.patch(node, NodeLock.clear(node));
            }
            once.accept((dryRun ? "Would clear" : "Cleared") + " the lock on " + name);
        }
    }

    /** A conflict means that the mirror is behind, and the next round sees more. */
    private static void attempt(List<String> open, Runnable write) {
        try {
            write.run();
        } catch (ApiException e) {
            if (e.isRefusal()) {
                throw e;
            }
            open.add(requireNonNull(e.getMessage()));
        }
    }
}
