package dev.berth.kube;

import static java.util.Objects.requireNonNullElse;

import dev.berth.schemas.PodFacts;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plain questions about a Pod. */
public final class Pods {
    private Pods() {}

    public static String key(HasMetadata object) {
        return object.getMetadata().getNamespace() + "/" + object.getMetadata().getName();
    }

    public static String key(PodFacts pod) {
        return pod.getNamespace() + "/" + pod.getName();
    }

    public static String uid(Pod pod) {
        return pod.getMetadata().getUid();
    }

    public static @Nullable String nodeOf(Pod pod) {
        String node = pod.getSpec().getNodeName();
        return node == null || node.isEmpty() ? null : node;
    }

    public static String phase(Pod pod) {
        return pod.getStatus() == null
                ? "Pending"
                : requireNonNullElse(pod.getStatus().getPhase(), "Pending");
    }

    public static boolean isFinished(Pod pod) {
        return phase(pod).equals("Succeeded") || phase(pod).equals("Failed");
    }

    /** Unbound, and in no state that rules a binding out. */
    public static boolean awaitsNode(Pod pod) {
        return nodeOf(pod) == null
                && !isFinished(pod)
                && pod.getMetadata().getDeletionTimestamp() == null
                && pod.getSpec().getSchedulingGates().isEmpty();
    }

    /** The kubelet has reported on the pod, which it does only after admission, device allocation included. */
    public static boolean isAcknowledged(Pod pod) {
        PodStatus status = pod.getStatus();
        return status != null
                && (status.getStartTime() != null
                        || !status.getContainerStatuses().isEmpty()
                        || !status.getInitContainerStatuses().isEmpty()
                        || phase(pod).equals("Running"));
    }

    /** Init containers first, which is the order of the kubelet's device allocation. */
    public static List<Container> containers(Pod pod) {
        PodSpec spec = pod.getSpec();
        return spec.getInitContainers().isEmpty()
                ? spec.getContainers()
                : Stream.concat(spec.getInitContainers().stream(), spec.getContainers().stream())
                        .toList();
    }

    /** An init container that keeps running beside the others. */
    public static boolean isSidecar(Container init) {
        return "Always".equals(init.getRestartPolicy());
    }

    /** The annotation without surrounding space, or empty. */
    public static String text(HasMetadata object, String key) {
        return requireNonNullElse(annotation(object, key), "").strip();
    }

    public static @Nullable String annotation(HasMetadata object, String key) {
        return object.getMetadata().getAnnotations().get(key);
    }
}
