package dev.berth.scheduler.bind;

import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodFacts;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A committed placement that the binder has yet to carry out or give back. One task at a time works on it. */
final class Reservation {
    private static final Duration FIRST_RETRY = Duration.ofMillis(100);
    private static final Duration LONGEST_RETRY = Duration.ofSeconds(10);

    private final PodFacts pod;
    private final long attempt;
    private final Holding holding;
    private final VolumeBinding volumes;
    private final List<ClaimBinding> claims;
    private volatile @Nullable String abortReason;
    private volatile boolean closed;
    private int failures;
    private long retryAt = System.nanoTime();

    Reservation(PodFacts pod, long attempt, Holding holding, List<ClaimBinding> claims) {
        this.claims = claims;
        this.pod = pod;
        this.attempt = attempt;
        this.holding = holding;
        this.volumes = new VolumeBinding(holding);
    }

    PodFacts pod() {
        return pod;
    }

    String key() {
        return Pods.key(pod);
    }

    long attempt() {
        return attempt;
    }

    Holding holding() {
        return holding;
    }

    /** Named cards must be handed to HAMi's plugin. Everything else is one Binding. */
    boolean needsHandOff() {
        return holding.getCertainty() == Certainty.NAMED && !holding.getGrants().isEmpty();
    }

    boolean isFor(@Nullable Pod candidate) {
        return candidate != null && Pods.uid(candidate).equals(pod.getUid());
    }

    @Nullable
    String abortReason() {
        return abortReason;
    }

    void abort(String reason) {
        abortReason = reason;
    }

    /** Nothing is left for the binder to do. */
    boolean isClosed() {
        return closed;
    }

    void close() {
        closed = true;
    }

    /** Makes the writes that its volumes and resource claims need, and returns whether the pod may be bound now. */
    boolean advance(ApiServer api, Mirror mirror) throws Lost {
        if (!volumes.advance(api, mirror)) {
            return false;
        }
        boolean ready = true;
        for (ClaimBinding claim : claims) {
            ready &= claim.advance(api, mirror, pod, holding.getNode());
        }
        return ready;
    }

    void retryIn(Duration wait) {
        retryAt = System.nanoTime() + wait.toNanos();
    }

    /** Returns how many times it has failed now. */
    int failed() {
        retryIn(Backoff.after(++failures, FIRST_RETRY, LONGEST_RETRY));
        return failures;
    }

    /** Zero or negative when it may be tried. */
    Duration untilRetry() {
        return Duration.ofNanos(retryAt - System.nanoTime());
    }
}
