package dev.berth.kube;

import io.fabric8.kubernetes.api.model.Pod;

/** A Kubernetes Event about a pod, worded as kube-scheduler's are. */
public record PodEvent(String type, String reason, String action, String note) {
    public static PodEvent scheduled(Pod pod, String node) {
        return new PodEvent("Normal", "Scheduled", "Binding", "Successfully assigned " + Pods.key(pod) + " to " + node);
    }

    /** The preemptor may be another tenant's, so it is named by its UID. */
    public static PodEvent preempted(Pod victim, String preemptorUid) {
        return new PodEvent(
                "Normal",
                "Preempted",
                "Preempting",
                "Preempted by pod " + preemptorUid + " on node " + Pods.nodeOf(victim));
    }

    public static PodEvent fault(String message) {
        return new PodEvent("Warning", "HardwareFault", "Observing", message);
    }

    public static PodEvent failedScheduling(String message) {
        return new PodEvent("Warning", "FailedScheduling", "Scheduling", message);
    }
}
