package dev.berth.kube.gang;

import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.schemas.Membership;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A pod's part in its gang, and its standing in preemption. */
public final class GangMembers {
    private static final String TASK = "volcano.sh/task-spec";

    /** Of Volcano, Kubeflow, LeaderWorkerSet, indexed Jobs, StatefulSets and Kueue. */
    private static final List<String> RANKS = List.of(
            "volcano.sh/task-index",
            "training.kubeflow.org/replica-index",
            "leaderworkerset.sigs.k8s.io/worker-index",
            "batch.kubernetes.io/job-completion-index",
            "apps.kubernetes.io/pod-index",
            "kueue.x-k8s.io/pod-group-pod-index");

    private static final Pattern LAST_NUMBER = Pattern.compile("(?:^|-)(\\d{1,9})$");

    /** Kueue puts one of these on each pod that it admits. */
    private static final List<String> KUEUE_MARKS = Stream.of(
                    "managed", "queue-name", "local-queue-name", "podset", "workload")
            .map(name -> "kueue.x-k8s.io/" + name)
            .toList();

    private GangMembers() {}

    public static @Nullable Membership of(Pod pod) {
        GangRef gang = GangRef.of(pod);
        if (gang == null) {
            return null;
        }
        int rank = Stream.concat(
                        RANKS.stream().map(key -> mark(pod, key)),
                        Stream.of(pod.getMetadata().getName()))
                .map(LAST_NUMBER::matcher)
                .filter(Matcher::find)
                .findFirst()
                .map(number -> Integer.parseInt(number.group(1)))
                .orElse(0);
        return new Membership(gang.id(), taskOf(pod), rank);
    }

    public static boolean mayPreempt(Pod pod) {
        return !"Never".equals(pod.getSpec().getPreemptionPolicy()) && !isKueues(pod);
    }

    /** Deleting a static pod's mirror frees nothing, and a DaemonSet's pod comes straight back. */
    public static boolean isEvictable(Pod pod) {
        return !isKueues(pod)
                && !mark(pod, "volcano.sh/preemptable").equalsIgnoreCase("false")
                && Pods.annotation(pod, "kubernetes.io/config.mirror") == null
                && pod.getMetadata().getOwnerReferences().stream()
                        .noneMatch(owner -> "DaemonSet".equals(owner.getKind()));
    }

    static String taskOf(Pod pod) {
        String task = mark(pod, TASK);
        return task.length() <= 253 ? task : Unreadable.quote(task);
    }

    private static boolean isKueues(Pod pod) {
        return KUEUE_MARKS.stream().anyMatch(key -> !mark(pod, key).isEmpty());
    }

    private static String mark(Pod pod, String key) {
        String annotation = Pods.text(pod, key);
        return annotation.isEmpty() ? pod.getMetadata().getLabels().getOrDefault(key, "") : annotation;
    }
}
