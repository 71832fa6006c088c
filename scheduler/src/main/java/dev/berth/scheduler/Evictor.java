package dev.berth.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.PodEvent;
import dev.berth.kube.Pods;
import dev.berth.schemas.PodFacts;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Deletes the pods that a promise waits for. It asks first whether all of them may be, and then sees it through. */
final class Evictor implements RoomKeeper.Evictions, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Evictor.class);
    private static final int THREADS = 4;

    private final ApiServer api;
    private final Mirror mirror;
    private final BiConsumer<String, String> onRefusal;

    /** By claimant, whether the eviction that is under way is still wanted. */
    private final Map<String, Boolean> underWay = new ConcurrentHashMap<>();

    private final ExecutorService threads =
            Executors.newFixedThreadPool(THREADS, work -> new Thread(work, "berth-evictor"));

    /** {@code onRefusal} hears the claimant's UID and the server's reason, on any thread. */
    Evictor(ApiServer api, Mirror mirror, BiConsumer<String, String> onRefusal) {
        this.api = api;
        this.mirror = mirror;
        this.onRefusal = onRefusal;
    }

    @Override
    public void evict(PodFacts claimant, List<PodFacts> victims) {
        if (!victims.isEmpty() && underWay.putIfAbsent(claimant.getUid(), true) == null) {
            threads.execute(() -> {
                try {
                    evictAll(claimant, victims);
                } catch (ApiException e) {
                    LOG.debug("An eviction failed: {}", e.getMessage());
                    if (e.isRefusal()) {
                        onRefusal.accept(claimant.getUid(), requireNonNull(e.getMessage()));
                    }
                } finally {
                    underWay.remove(claimant.getUid());
                }
            });
        }
    }

    @Override
    public void cancel(String claimant) {
        underWay.replace(claimant, false);
    }

    @Override
    public void close() {
        threads.shutdownNow();
    }

    private void evictAll(PodFacts claimant, List<PodFacts> victims) {
        List<Pod> pods = victims.stream()
                .flatMap(victim -> running(victim, mirror.pod(Pods.key(victim))).stream())
                .toList();
        pods.forEach(pod -> delete(pod, true));
        boolean wanted = !pods.isEmpty()
                && mirror.isLive()
                && api.readPod(claimant.getNamespace(), claimant.getName())
                        .filter(pod -> Pods.uid(pod).equals(claimant.getUid()) && Pods.awaitsNode(pod))
                        .isPresent()
                && underWay.getOrDefault(claimant.getUid(), false);
        for (PodFacts victim : wanted ? victims : List.<PodFacts>of()) {
            running(victim, api.readPod(victim.getNamespace(), victim.getName()).orElse(null))
                    .ifPresent(pod -> evictOne(pod, claimant));
        }
    }

    /** The condition comes first, as a Job's failure policy reads it from the pod that has ended. */
    private void evictOne(Pod pod, PodFacts claimant) {
        PodCondition target = new PodConditionBuilder()
                .withType("DisruptionTarget")
                .withStatus("True")
                .withReason("PreemptionByScheduler")
                .withMessage(claimant.getSchedulerName() + ": preempting to accommodate a higher priority pod")
                .withLastTransitionTime(
                        Instant.now().truncatedTo(ChronoUnit.SECONDS).toString())
                .build();
        api.patchStatus(pod, new PodStatusBuilder().withConditions(target).build());
        delete(pod, false);
        try {
            api.record(pod, PodEvent.preempted(pod, claimant.getUid()));
        } catch (ApiException e) {
            LOG.debug("An Event was not recorded: {}", e.getMessage());
        }
    }

    /** A conflict means that another pod has its name. */
    private void delete(Pod pod, boolean dryRun) {
        try {
            api.delete(pod, dryRun);
        } catch (ApiException e) {
            if (!e.isNotFound() && !e.isConflict()) {
                throw e;
            }
        }
    }

    private static Optional<Pod> running(PodFacts victim, @Nullable Pod pod) {
        return Optional.ofNullable(pod)
                .filter(same -> Pods.uid(same).equals(victim.getUid())
                        && same.getMetadata().getDeletionTimestamp() == null
                        && !Pods.isFinished(same));
    }
}
