package dev.berth.scheduler;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.place.Explanation;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.PodEvent;
import dev.berth.kube.Pods;
import dev.berth.schemas.PodFacts;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells users what became of their pods, on one thread so that it never crowds out bindings. A pod's first condition
 * goes out at once. Changed counts and Kubernetes Events come last, and slowly.
 */
final class Reporter implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Reporter.class);
    private static final String CONDITION = "PodScheduled";
    private static final Duration SLOW_SPACING = Duration.ofMillis(25);

    /** Events are a courtesy. Past this many the oldest are dropped, as kube-scheduler's recorder drops its own. */
    private static final int EVENTS_MAX = 5000;

    /** Claims are made and given back within this time, and a condition would only be one more write. */
    private static final Duration GRACE = Duration.ofSeconds(3);

    private record Deferred(Wait report, long sinceNanos) {}

    private record Wait(PodFacts pod, Explanation explanation) {}

    private final ApiServer api;
    private final Mirror mirror;
    private final Set<String> told = new HashSet<>();
    private final Map<String, Wait> first = new LinkedHashMap<>();
    private final Map<String, Wait> updates = new LinkedHashMap<>();
    private final Map<String, Deferred> deferred = new LinkedHashMap<>();
    private final Map<String, String> nominations = new ConcurrentHashMap<>();
    private final Deque<Runnable> alerts = new ArrayDeque<>();
    private final Deque<Runnable> events = new ArrayDeque<>();
    private final Thread thread = new Thread(this::work, "berth-reporter");
    private long slowAt = System.nanoTime();
    private boolean eventsTurn;

    Reporter(ApiServer api, Mirror mirror) {
        this.api = api;
        this.mirror = mirror;
        thread.start();
    }

    synchronized void waiting(PodFacts pod, Explanation explanation) {
        String uid = pod.getUid();
        deferred.remove(uid);
        (told.add(uid) || first.containsKey(uid) ? first : updates).put(uid, new Wait(pod, explanation));
        notifyAll();
    }

    /** For a wait that usually ends by itself. It is told only if it lasts. */
    synchronized void waitingBriefly(PodFacts pod, Explanation explanation) {
        deferred.merge(
                pod.getUid(),
                new Deferred(new Wait(pod, explanation), System.nanoTime()),
                (old, next) -> new Deferred(next.report(), old.sinceNanos()));
    }

    synchronized void tellLastingWaits() {
        long now = System.nanoTime();
        deferred.values().stream()
                .takeWhile(each -> now - each.sinceNanos() > GRACE.toNanos())
                .toList()
                .forEach(each -> waiting(each.report().pod(), each.report().explanation()));
    }

    /** The pod waits no more. */
    synchronized void forget(String uid) {
        told.remove(uid);
        nominations.remove(uid);
        deferred.remove(uid);
        first.remove(uid);
        updates.remove(uid);
    }

    /** The node, or null for none, goes out with the pod's next condition. */
    void nominate(String uid, @Nullable String node) {
        nominations.compute(uid, (same, old) -> node);
    }

    /** An Event that is neither dropped nor kept behind routine ones. */
    synchronized void alert(PodFacts facts, PodEvent event) {
        alerts.add(() -> Optional.ofNullable(mirror.pod(Pods.key(facts)))
                .filter(pod -> Pods.uid(pod).equals(facts.getUid()))
                .ifPresent(pod -> api.record(pod, event)));
        notifyAll();
    }

    void scheduled(Pod pod, String node) {
        record(pod, PodEvent.scheduled(pod, node));
    }

    @Override
    public void close() {
        thread.interrupt();
    }

    private synchronized void record(Pod pod, PodEvent event) {
        if (events.size() == EVENTS_MAX) {
            events.removeFirst();
        }
        events.add(() -> api.record(pod, event));
        if (events.size() == 1) {
            notifyAll();
        }
    }

    private void work() {
        try {
            while (!Thread.interrupted()) {
                try {
                    next().run();
                } catch (ApiException e) {
                    LOG.debug("An Event was not recorded: {}", e.getMessage());
                }
            }
        } catch (InterruptedException e) {
            LOG.debug("The reporter has stopped");
        }
    }

    private synchronized Runnable next() throws InterruptedException {
        while (first.isEmpty()) {
            if (!alerts.isEmpty()) {
                return alerts.removeFirst();
            }
            long early = slowAt + SLOW_SPACING.toNanos() - System.nanoTime();
            if (updates.isEmpty() && events.isEmpty()) {
                wait();
            } else if (early > 0) {
                TimeUnit.NANOSECONDS.timedWait(this, early);
            } else {
                eventsTurn = !eventsTurn;
                return updates.isEmpty() || (eventsTurn && !events.isEmpty()) ? slowly(events.removeFirst()) : update();
            }
        }
        Wait wait = takeOldest(first);
        return () -> writeCondition(wait, true);
    }

    /** One that turns out to change nothing takes no turn. */
    private Runnable update() {
        Wait wait = takeOldest(updates);
        Runnable write = () -> writeCondition(wait, false);
        return needsWriting(wait, mirror.pod(Pods.key(wait.pod()))) ? slowly(write) : () -> {};
    }

    private Runnable slowly(Runnable write) {
        slowAt = System.nanoTime();
        return write;
    }

    private static Wait takeOldest(Map<String, Wait> waits) {
        return requireNonNull(waits.remove(waits.keySet().iterator().next()));
    }

    private void writeCondition(Wait wait, boolean isFirst) {
        Pod pod = mirror.pod(Pods.key(wait.pod()));
        if (pod == null || !needsWriting(wait, pod)) {
            return;
        }
        String message = wait.explanation().message();
        PodCondition before = conditionOf(pod);
        PodCondition condition = new PodCondition();
        condition.setType(CONDITION);
        condition.setStatus("False");
        condition.setReason(wait.explanation().reason());
        condition.setMessage(message);
        if (before == null || before.getLastTransitionTime() == null) {
            condition.setLastTransitionTime(
                    Instant.now().truncatedTo(ChronoUnit.SECONDS).toString());
        }
        PodStatus status = new PodStatus();
        status.setConditions(List.of(condition));
        if (isNominationStale(pod)) {
            status.setNominatedNodeName(nominations.getOrDefault(Pods.uid(pod), ""));
        }
        try {
            api.patchStatus(pod, status); // Conditional, or a late one would mark a bound pod unscheduled.
        } catch (ApiException e) {
            if (!e.isRefusal()) {
                retry(wait);
            } else if (isFirst) {
                LOG.warn(
                        "Pod {}: its condition was refused ({}). It waits: {}", Pods.key(pod), e.getMessage(), message);
            }
        }
        if (isFirst) {
            record(pod, PodEvent.failedScheduling(message));
        }
    }

    private synchronized void retry(Wait wait) {
        if (told.contains(wait.pod().getUid())) {
            updates.putIfAbsent(wait.pod().getUid(), wait);
        }
    }

    private boolean isNominationStale(Pod pod) {
        String written = pod.getStatus() == null ? null : pod.getStatus().getNominatedNodeName();
        return !nominations.getOrDefault(Pods.uid(pod), "").equals(requireNonNullElse(written, ""));
    }

    private boolean needsWriting(Wait wait, @Nullable Pod pod) {
        if (pod == null || !Pods.uid(pod).equals(wait.pod().getUid()) || !Pods.awaitsNode(pod)) {
            return false;
        }
        PodCondition condition = conditionOf(pod);
        return condition == null
                || isNominationStale(pod)
                || !wait.explanation().message().equals(condition.getMessage());
    }

    private static @Nullable PodCondition conditionOf(Pod pod) {
        return pod.getStatus() == null
                ? null
                : pod.getStatus().getConditions().stream()
                        .filter(condition -> CONDITION.equals(condition.getType()))
                        .findFirst()
                        .orElse(null);
    }
}
