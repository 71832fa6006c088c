package dev.berth.scheduler;

import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.Untyped;
import dev.berth.kube.UntypedKind;
import dev.berth.kube.gang.GangIndex;
import dev.berth.kube.gang.GangRef;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;

/**
 * Writes the status of Volcano's PodGroups in place of its scheduler. Its job controller creates no pods for a group that
 * is Pending. Berth has no queues, so it admits each at once.
 */
final class GroupPhases implements Mirror.Listener, AutoCloseable {
    static final String SCHEDULER = "volcano";

    private static final Logger LOG = LoggerFactory.getLogger(GroupPhases.class);
    private static final Duration ROUNDS = Duration.ofMillis(250);
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(5);

    private final ApiServer api;
    private final Mirror mirror;
    private final Set<String> changedPods = ConcurrentHashMap.newKeySet();
    private final Set<GangRef> stale = ConcurrentHashMap.newKeySet();
    private final Map<GangRef, Instant> retries = new HashMap<>();
    private final Runnable unsubscribe;
    private final Thread thread = new Thread(this::work, "berth-podgroups");
    private GangIndex index = new GangIndex();
    private long spell;

    GroupPhases(ApiServer api, Mirror mirror) {
        this.api = api;
        this.mirror = mirror;
        unsubscribe = mirror.subscribe(this);
        thread.start();
    }

    @Override
    public void podChanged(Pod pod) {
        changedPods.add(Pods.key(pod));
    }

    @Override
    public void nodeChanged(String name) {
        // A phase depends on pods alone.
    }

    @Override
    public void untypedChanged(UntypedKind kind, HasMetadata object) {
        Optional.ofNullable(GangRef.ofGroup(kind, object)).ifPresent(stale::add);
    }

    @Override
    public void close() {
        unsubscribe.run();
        thread.interrupt();
    }

    private void work() {
        try {
            while (true) {
                if (mirror.isLive()) {
                    round();
                }
                Thread.sleep(ROUNDS.toMillis());
            }
        } catch (InterruptedException e) {
            LOG.debug("PodGroups are no longer written");
        }
    }

    private void round() {
        if (spell != mirror.spell()) {
            spell = mirror.spell();
            index = new GangIndex();
            mirror.pods().forEach(this::podChanged);
            mirror.list(UntypedKind.VOLCANO_GROUP).forEach(group -> untypedChanged(UntypedKind.VOLCANO_GROUP, group));
        }
        for (String key : List.copyOf(changedPods)) {
            changedPods.remove(key);
            index.update(key, mirror.pod(key), stale::add);
        }
        retries.entrySet().stream()
                .filter(retry -> retry.getValue().isBefore(Instant.now()))
                .forEach(retry -> stale.add(retry.getKey()));
        retries.keySet().removeAll(stale);
        for (GangRef gang : List.copyOf(stale)) {
            stale.remove(gang);
            GenericKubernetesResource group =
                    gang.kind() == GangRef.Kind.VOLCANO && !thread.isInterrupted() ? gang.podGroup(mirror) : null;
            if (group != null) {
                write(gang, group);
            }
        }
    }

    private void write(GangRef gang, GenericKubernetesResource group) {
        JsonNode body = Untyped.of(group);
        Map<String, Object> status = statusOf(body, index.podsOf(gang));
        boolean same = status.entrySet().stream()
                .allMatch(field -> body.path("status")
                        .path(field.getKey())
                        .asString("0")
                        .equals(field.getValue().toString()));
        try {
            if (!same) {
                api.mergeGroupStatus(group, status);
            }
        } catch (ApiException e) {
            retries.put(gang, Instant.now().plus(AFTER_FAILURE));
            LOG.atLevel(e.isRefusal() ? org.slf4j.event.Level.WARN : org.slf4j.event.Level.DEBUG)
                    .log("PodGroup {}: its phase was not written: {}", gang.id(), e.getMessage());
        }
    }

    private static Map<String, Object> statusOf(JsonNode group, Collection<Pod> pods) {
        Map<String, Long> byPhase = pods.stream().collect(Collectors.groupingBy(Pods::phase, Collectors.counting()));
        long succeeded = byPhase.getOrDefault("Succeeded", 0L);
        long failed = byPhase.getOrDefault("Failed", 0L);
        long scheduled = pods.stream().filter(pod -> Pods.nodeOf(pod) != null).count();
        boolean enough = scheduled >= Math.max(1, group.at("/spec/minMember").asLong(1));
        String phase = !enough ? "Inqueue" : succeeded + failed >= pods.size() ? "Completed" : "Running";
        return Map.of(
                "phase",
                phase,
                "running",
                byPhase.getOrDefault("Running", 0L),
                "succeeded",
                succeeded,
                "failed",
                failed);
    }
}
