package dev.berth.kube;

import io.fabric8.kubernetes.api.model.Pod;

/** A Kubernetes Event about a pod, worded as kube-scheduler's are. */
public record PodEvent(String type, String reason, String action, String note) {
    public static PodEvent scheduled(Pod pod, String node) {
        return new PodEvent("Normal", "Scheduled", "Binding", "Successfully assigned " + Pods.key(pod) + " to " + node);
    }

    public static PodEvent failedScheduling(String message) {
        return new PodEvent("Warning", "FailedScheduling", "Scheduling", message);
    }
}
