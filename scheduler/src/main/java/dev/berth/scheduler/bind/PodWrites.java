package dev.berth.scheduler.bind;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Fence;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.schemas.Withdraw;
import io.fabric8.kubernetes.api.model.Pod;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Binds one pod, or fences it and gives its reservation back. Every write is conditional on the pod's version. */
final class PodWrites {
    private static final Logger LOG = LoggerFactory.getLogger(PodWrites.class);
    private static final Duration READINESS_POLL = Duration.ofMillis(250);
    private static final int CONFLICTS_MAX = 4;
    private static final int FAILURES_BEFORE_WARNING = 5;

    /** What must happen between the last look at a pod and its Binding. */
    interface Preparation {
        /** Returns the pod as it is afterwards, or null if it must not be bound just now. */
        @Nullable
        Pod prepare(Pod pod);
    }

    enum Result {
        /** On the reserved node, by this call or an earlier one. */
        BOUND,
        /** Given back, or the pod is gone or elsewhere, which the ledger learns from ingest. */
        ENDED,
        /** The preparation said no. */
        HELD,
        /** To be tried again after a while: a write failed, so a Binding may yet land, or a volume or device is not ready. */
        LATER
    }

    private final ApiServer api;
    private final Mirror mirror;
    private final Binder.Listener listener;
    private final Counter binds;

    PodWrites(ApiServer api, Mirror mirror, Binder.Listener listener, MeterRegistry metrics) {
        this.api = api;
        this.mirror = mirror;
        this.listener = listener;
        this.binds = Counter.builder("berth.binds")
                .description("Pods that this process has bound")
                .register(metrics);
    }

    Result settle(Reservation reservation, Preparation preparation) {
        Pod mirrored = mirror.pod(reservation.key());
        for (int conflicts = 0; ; conflicts++) {
            try {
                Pod pod = conflicts == 0 && reservation.isFor(mirrored)
                        ? mirrored
                        : api.readPod(
                                        reservation.pod().getNamespace(),
                                        reservation.pod().getName())
                                .orElse(null);
                Result result = attempt(reservation, pod, preparation);
                if (result == Result.BOUND || result == Result.ENDED) {
                    reservation.close();
                }
                return result;
            } catch (ApiException e) {
                // Neither answer is a refusal: a Binding that succeeded before gets a 409 too. The pod tells.
                if (!(e.isConflict() || e.isNotFound()) || conflicts == CONFLICTS_MAX) {
                    return failed(reservation, e);
                }
            }
        }
    }

    private Result attempt(Reservation reservation, @Nullable Pod pod, Preparation preparation) {
        String node = reservation.holding().getNode();
        if (pod == null || !reservation.isFor(pod)) {
            return Result.ENDED;
        }
        if (!Pods.awaitsNode(pod)) {
            return node.equals(Pods.nodeOf(pod)) ? Result.BOUND : Result.ENDED;
        }
        long fenced = Fence.through(pod);
        if (fenced >= reservation.attempt()) {
            return withdraw(reservation, fenced, "the pod is fenced against this attempt");
        }
        if (reservation.abortReason() == null) {
            try {
                if (!reservation.advance(api, mirror)) {
                    reservation.retryIn(READINESS_POLL);
                    return Result.LATER;
                }
            } catch (Lost e) {
                reservation.abort(requireNonNull(e.getMessage()));
                listener.refused(reservation.pod(), node, "on " + node + ", " + e.getMessage());
            }
        }
        String abortReason = reservation.abortReason();
        if (abortReason != null) {
            api.patch(pod, Fence.against(pod, reservation.attempt()));
            return withdraw(reservation, reservation.attempt(), abortReason);
        }
        Pod prepared = preparation.prepare(pod);
        if (prepared == null) {
            return Result.HELD;
        }
        api.bind(prepared, node);
        binds.increment();
        listener.bound(prepared, node);
        return Result.BOUND;
    }

    private Result withdraw(Reservation reservation, long fencedThrough, String reason) {
        listener.tell(new Withdraw(reservation.pod().getUid(), reservation.attempt(), fencedThrough, reason));
        return Result.ENDED;
    }

    private Result failed(Reservation reservation, ApiException failure) {
        if (failure.isRefusal() && reservation.abortReason() == null) {
            // The server's words can quote the pod, so they go to its owner and not into the log of events.
            reservation.abort("the API server refused the binding");
            listener.refused(
                    reservation.pod(),
                    reservation.holding().getNode(),
                    "the API server refused to bind it: " + failure.getMessage());
        }
        if (reservation.failed() == FAILURES_BEFORE_WARNING) {
            LOG.warn("Pod {} keeps its reservation, as writes to it fail: {}", reservation.key(), failure.getMessage());
        }
        return Result.LATER;
    }
}
