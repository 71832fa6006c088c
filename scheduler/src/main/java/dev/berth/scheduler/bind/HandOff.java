package dev.berth.scheduler.bind;

import dev.berth.core.Sources;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.MetadataPatch;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.Remit;
import dev.berth.kube.Unreadable;
import dev.berth.kube.hami.HamiDecision;
import dev.berth.kube.hami.NodeLock;
import dev.berth.schemas.SignalNode;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.micrometer.core.instrument.Counter;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hands one node's reserved pods to HAMi's device plugin, one after the other. Nodes do so side by side. */
final class HandOff {
    private static final Logger LOG = LoggerFactory.getLogger(HandOff.class);

    private static final Duration RECHECK = Duration.ofSeconds(1);

    /** What the hand-offs of all nodes share. */
    record Tools(
            ApiServer api,
            Mirror mirror,
            PodWrites writes,
            Workers workers,
            Binder.Listener listener,
            Remit remit,
            Pace pace,
            Counter stalls) {}

    private final String name;
    private final Tools tools;
    private final NodeTurn turn;
    private final Workers.Task task;
    private final Queue<Reservation> queue = new ConcurrentLinkedQueue<>();
    private final Set<String> tidied = new HashSet<>();
    private @Nullable String awaited;
    private long awaitedSince;
    private boolean mirrorIsBehind;
    private volatile boolean stalled;
    private volatile boolean retired;

    HandOff(String name, Tools tools) {
        this.name = name;
        this.tools = tools;
        this.turn = new NodeTurn(name, tools.remit(), tools.api(), tools.mirror());
        this.task = tools.workers().task(this::step);
    }

    void add(Reservation reservation) {
        queue.add(reservation);
        task.trigger();
    }

    void trigger() {
        task.trigger();
    }

    /** An earlier leader raised the stall signal, and it is for this one to clear. */
    void inheritStall() {
        stalled = true;
    }

    /** Ends the hand-offs of a deleted node for good, unless a reservation is still to be given back. */
    boolean retireIfIdle() {
        retired = isIdle();
        return retired;
    }

    private boolean isIdle() {
        return queue.stream().allMatch(Reservation::isClosed);
    }

    private @Nullable Duration step() {
        if (retired) {
            return null;
        }
        for (Reservation reservation : queue) {
            if (reservation.abortReason() != null && isDue(reservation)) {
                settle(reservation, pod -> null, tools.mirror().podsOn(name));
            }
        }
        queue.removeIf(Reservation::isClosed);
        try {
            Node node = mirrorIsBehind
                    ? tools.api().readNode(name).orElse(null)
                    : tools.mirror().node(name);
            mirrorIsBehind = false;
            if (node != null) {
                advance(node);
            } else {
                awaited = null;
                stalled = false; // The ledger drops a node's signals with the node.
            }
        } catch (ApiException e) {
            mirrorIsBehind = e.isConflict();
            LOG.debug("The hand-off on {} will go on later: {}", name, e.getMessage());
            return mirrorIsBehind ? Duration.ZERO : RECHECK;
        }
        return mirrorIsBehind ? Duration.ZERO : nextLook();
    }

    /** Changes in the mirror bring the next step. Timers are only for retries, and for noticing a stall. */
    private @Nullable Duration nextLook() {
        return Stream.concat(
                        Stream.ofNullable(awaited == null && isIdle() ? null : RECHECK),
                        queue.stream().map(Reservation::untilRetry).filter(wait -> !wait.isNegative()))
                .min(Comparator.naturalOrder())
                .orElse(null);
    }

    private void advance(Node node) {
        List<Pod> present = tools.mirror().podsOn(name);
        String caller = turn.caller(present);
        String target = NodeLock.target(node);
        // A lock on a reserved pod is a hand-off that was cut short. Its Binding may yet land, so it goes first.
        Reservation resumed = queue.stream()
                .filter(each -> each.key().equals(target))
                .findFirst()
                .orElse(null);
        boolean locked = target != null && resumed == null && turn.needsLock(target, waitedFor(target));
        boolean litter = NodeLock.isSet(node) && resumed == null && !locked;

        Reservation next = null;
        if (caller == null && !locked) {
            turn.end();
            next = resumed != null
                    ? resumed
                    : queue.stream().filter(HandOff::isBindable).findFirst().orElse(null);
        }
        await(caller != null ? caller : locked || resumed != null ? target : null);
        if (next != null && isBindable(next)) {
            Reservation reservation = next;
            settle(reservation, pod -> prepare(node, pod, reservation), present);
        } else if (litter) {
            tools.api().patch(node, NodeLock.clear(node));
        }
        tidy(present, caller == null && !locked);
    }

    private void settle(Reservation reservation, PodWrites.Preparation preparation, List<Pod> present) {
        PodWrites.Result result = tools.writes().settle(reservation, preparation);
        if (result == PodWrites.Result.BOUND) {
            turn.begin(reservation, present);
            await(reservation.key());
        } else if (result != PodWrites.Result.HELD) {
            task.trigger(); // No change in the mirror need follow, and the next pod may be able to go.
        }
    }

    /** The decision first, then the pointer to it. Both must stand before the kubelet can see the pod. */
    private @Nullable Pod prepare(Node node, Pod pod, Reservation reservation) {
        if (!reservation.isFor(tools.mirror().pod(reservation.key()))) {
            return null; // Once it is bound, its absence from the mirror must mean that it is gone.
        }
        Instant now = Instant.now();
        Pod decided = tools.api()
                .patch(
                        pod,
                        HamiDecision.write(
                                pod, reservation.holding(), tools.remit().hami(), now));
        try {
            tools.api().patch(node, NodeLock.point(node, pod, now));
            return decided;
        } catch (ApiException e) {
            if (!e.isConflict()) {
                throw e;
            }
            mirrorIsBehind = true;
            return null;
        }
    }

    private static boolean isDue(Reservation reservation) {
        return !reservation.isClosed() && reservation.untilRetry().compareTo(Duration.ZERO) <= 0;
    }

    private static boolean isBindable(Reservation reservation) {
        return reservation.abortReason() == null && isDue(reservation);
    }

    private Duration waitedFor(String pod) {
        return pod.equals(awaited) ? Duration.ofNanos(System.nanoTime() - awaitedSince) : Duration.ZERO;
    }

    /** A stall raises a signal in the ledger, which sends the queued pods elsewhere. The hand-off itself waits on. */
    private void await(@Nullable String pod) {
        if (!Objects.equals(pod, awaited)) {
            if (awaited != null && !stalled) {
                tools.pace().finishedAfter(waitedFor(awaited));
            }
            awaited = pod;
            awaitedSince = System.nanoTime();
        }
        if (pod == null && stalled) {
            stalled = false;
            LOG.info("Node {}: the stalled hand-off has ended", name);
            tools.listener().tell(new SignalNode(name, Sources.HAND_OFF, null));
        } else if (pod != null
                && !stalled
                && waitedFor(pod).compareTo(tools.pace().patience()) > 0) {
            stalled = true;
            tools.stalls().increment();
            String reason =
                    "neither the kubelet nor HAMi's device plugin has taken up the pod " + Unreadable.quote(pod);
            LOG.warn(
                    "Node {}: {} in {} s. It takes no GPU pods until one of them does",
                    name,
                    reason,
                    waitedFor(pod).toSeconds());
            tools.listener().tell(new SignalNode(name, Sources.HAND_OFF, reason));
        }
    }

    /** With no lock to follow, the plugin from 2.9 on would serve a served pod again, unless its bind time is gone. */
    private void tidy(List<Pod> present, boolean pluginIsFree) {
        List<Pod> untidy = present.stream()
                .filter(pod -> Pods.annotation(pod, HamiDecision.BIND_TIME) != null
                        && tools.remit().serves(pod)
                        && !Pods.isFinished(pod))
                .toList();
        tidied.retainAll(untidy.stream().map(Pods::uid).toList());
        for (Pod pod : untidy) {
            if ((pluginIsFree || Pods.isAcknowledged(pod)) && tidied.add(Pods.uid(pod))) {
                tools.workers().task(() -> removeBindTime(pod)).trigger();
            }
        }
    }

    private @Nullable Duration removeBindTime(Pod pod) {
        try {
            tools.api().patch(pod, MetadataPatch.ifSame(pod).annotate(HamiDecision.BIND_TIME, null));
            return null;
        } catch (ApiException e) {
            return e.isNotFound() || e.isConflict() || e.isRefusal() ? null : RECHECK;
        }
    }
}
