package dev.berth.scheduler.bind;

import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.Remit;
import dev.berth.kube.hami.HamiDecision;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Whether a node's device plugin is free for the next pod. The plugin serves whichever pod the lock points at to
 * whichever container the kubelet asks for, so it is free only when no other pod can still call on it. Only facts end a
 * turn: after a timer, a late call would take the next pod's cards.
 */
final class NodeTurn {
    /** HAMi's own scheduler binds within milliseconds of locking. Past this, its lock on an unbound pod is litter. */
    private static final Duration FOREIGN_BIND = Duration.ofSeconds(5);

    private final String node;
    private final Remit remit;
    private final ApiServer api;
    private final Mirror mirror;

    private @Nullable Reservation current;
    private Set<String> presentAtStart = Set.of();
    private boolean contested;

    NodeTurn(String node, Remit remit, ApiServer api, Mirror mirror) {
        this.node = node;
        this.remit = remit;
        this.api = api;
        this.mirror = mirror;
    }

    /** The reservation's pod has been bound, when those pods were on the node already. */
    void begin(Reservation reservation, List<Pod> present) {
        current = reservation;
        presentAtStart = present.stream().map(Pods::uid).collect(Collectors.toSet());
        contested = false;
    }

    /** The name of a pod that may still call on the plugin, if there is one. */
    @Nullable
    String caller(List<Pod> present) {
        Reservation turn = current;
        if (turn != null) {
            Pod pod = mirror.pod(turn.key());
            if (turn.isFor(pod) && present.stream().noneMatch(turn::isFor)) {
                return turn.key(); // The mirror has not shown the Binding yet.
            }
            // A stranger's call may have been the one that used this pod's cards up, with its own still to come.
            contested |= present.stream()
                    .anyMatch(other -> !turn.isFor(other)
                            && !presentAtStart.contains(Pods.uid(other))
                            && remit.hami().wantsCards(other));
        }
        for (Pod pod : present) {
            boolean served = HamiDecision.isServed(pod) && !(contested && turn != null && turn.isFor(pod));
            if (!isPastAdmission(pod) && !served && remit.hami().wantsCards(pod)) {
                return Pods.key(pod);
            }
        }
        return null;
    }

    /**
     * Whether the pod that the lock points at still has a use for it. A served pod does: the plugin is about to release
     * the lock, and before 2.10 that release would remove the next pod's as well.
     */
    boolean needsLock(String target, Duration waited) {
        Pod pod = mirror.pod(target);
        boolean justBound = current != null && current.isFor(pod);
        if (pod == null || !(justBound || node.equals(Pods.nodeOf(pod)))) {
            String[] name = target.split("/", 2);
            pod = api.readPod(name[0], name[1]).orElse(null);
        }
        if (pod == null || isPastAdmission(pod)) {
            return false;
        }
        if (Pods.nodeOf(pod) == null && !justBound) {
            return !remit.serves(pod) && waited.compareTo(FOREIGN_BIND) < 0;
        }
        return justBound || node.equals(Pods.nodeOf(pod));
    }

    /** The mirror and the lock agree that no pod is being served. */
    void end() {
        current = null;
    }

    static boolean isPastAdmission(Pod pod) {
        return Pods.isAcknowledged(pod) || Pods.isFinished(pod);
    }
}
