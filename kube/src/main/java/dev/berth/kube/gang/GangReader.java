package dev.berth.kube.gang;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Limits;
import dev.berth.kube.Catalog;
import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.kube.Untyped;
import dev.berth.schemas.GangFacts;
import dev.berth.schemas.TopologyRule;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/** Reads what a gang needs from its PodGroup, or from its pods where it has none. */
public final class GangReader {
    private static final String KUEUE_COUNT = "kueue.x-k8s.io/pod-group-total-count";

    /** Kueue sets it for a StatefulSet, whose next pod may be created only when the last is ready. */
    private static final String KUEUE_ONE_BY_ONE = "kueue.x-k8s.io/pod-group-fast-admission";

    private static final int TASKS_MAX = 256;

    private GangReader() {}

    /** Null for a gang whose PodGroup does not exist. */
    public static @Nullable GangFacts read(GangRef gang, Collection<Pod> pods, Catalog catalog) {
        GenericKubernetesResource group = gang.podGroup(catalog);
        if (group == null && gang.kind().podGroups() != null) {
            return null;
        }
        JsonNode spec = group == null
                ? JsonNodeFactory.instance.objectNode()
                : Untyped.of(group).path("spec");
        // A group's name may be used again while the pods of its last run are still there.
        String since =
                group == null ? "" : requireNonNullElse(group.getMetadata().getCreationTimestamp(), "");
        List<Pod> live = pods.stream().filter(pod -> !Pods.isFinished(pod)).toList();
        Set<String> owners = live.stream().map(GangReader::ownerOf).collect(Collectors.toSet());
        String liveSince = live.stream()
                .map(pod -> pod.getMetadata().getCreationTimestamp())
                .min(Comparator.naturalOrder())
                .orElse("");
        try {
            long min = gang.kind() == GangRef.Kind.KUEUE
                    ? kueueCount(live)
                    : spec.path("minMember").asLong(1);
            if (min > Limits.GANG_MEMBERS) {
                throw new Unreadable("needs " + min + " members, and the limit is " + Limits.GANG_MEMBERS);
            } else if (!spec.path("subGroupPolicy").isEmpty()) {
                throw new Unreadable("has a subGroupPolicy, which Berth does not support");
            }
            Map<String, Integer> byTask = minByTask(spec, min);
            Map<String, Integer> done = pods.stream()
                    .filter(pod -> Pods.phase(pod).equals("Succeeded")
                            && !endedBefore(pod, since)
                            && !isOfEarlierRun(pod, owners, liveSince))
                    .map(GangMembers::taskOf)
                    .collect(Collectors.toMap(task -> byTask.containsKey(task) ? task : "", task -> 1, Integer::sum));
            TopologyRule rule = spec.path("networkTopology").isObject()
                    ? TopologyRules.of(spec.path("networkTopology"))
                    : TopologyRules.ofAnnotations(Stream.concat(Stream.ofNullable(group), live.stream()));
            return new GangFacts((int) Math.max(1, min), byTask, done, rule, null);
        } catch (Unreadable e) {
            // Its minimum is unknown, so preemption takes all of it or none.
            return new GangFacts(Integer.MAX_VALUE, Map.of(), Map.of(), null, e.getMessage());
        }
    }

    /** As when a CronJob gives each of its Jobs the same group. */
    private static boolean isOfEarlierRun(Pod done, Set<String> liveOwners, String liveSince) {
        return !liveOwners.contains(ownerOf(done))
                && endOf(done).orElse(done.getMetadata().getCreationTimestamp()).compareTo(liveSince) < 0;
    }

    private static boolean endedBefore(Pod pod, String time) {
        return endOf(pod).filter(end -> end.compareTo(time) < 0).isPresent();
    }

    private static Optional<String> endOf(Pod pod) {
        return pod.getStatus().getContainerStatuses().stream()
                .map(ContainerStatus::getState)
                .filter(state -> state != null && state.getTerminated() != null)
                .flatMap(state -> Stream.ofNullable(state.getTerminated().getFinishedAt()))
                .max(Comparator.naturalOrder());
    }

    private static String ownerOf(Pod pod) {
        return pod.getMetadata().getOwnerReferences().stream()
                .filter(owner -> Boolean.TRUE.equals(owner.getController()))
                .map(OwnerReference::getUid)
                .findFirst()
                .orElse("");
    }

    /** Volcano ignores the tasks' minimums where they come to more than the gang's. */
    private static Map<String, Integer> minByTask(JsonNode spec, long min) throws Unreadable {
        Map<String, Integer> byTask = new TreeMap<>();
        spec.path("minTaskMember").forEachEntry((task, count) -> byTask.put(task, Math.max(0, count.asInt(0))));
        if (byTask.size() > TASKS_MAX || byTask.keySet().stream().anyMatch(task -> task.length() > 253)) {
            throw new Unreadable("has over " + TASKS_MAX + " tasks, or one whose name is too long");
        }
        return byTask.values().stream().mapToLong(Integer::longValue).sum() > min ? Map.of() : byTask;
    }

    private static long kueueCount(List<Pod> pods) throws Unreadable {
        if (pods.stream().anyMatch(pod -> Pods.text(pod, KUEUE_ONE_BY_ONE).equals("true"))) {
            return 1;
        }
        List<String> counts =
                pods.stream().map(pod -> Pods.text(pod, KUEUE_COUNT)).distinct().toList();
        if (counts.size() > 1 || !counts.stream().allMatch(count -> count.matches("0*[1-9]\\d{0,8}"))) {
            throw new Unreadable("needs one positive number in " + KUEUE_COUNT + " on all of its pods, and has "
                    + counts.stream().limit(2).map(Unreadable::quote).collect(Collectors.joining(" and ")));
        }
        return counts.isEmpty() ? 1 : Long.parseLong(counts.get(0));
    }
}
