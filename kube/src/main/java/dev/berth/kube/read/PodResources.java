package dev.berth.kube.read;

import dev.berth.kube.Pods;
import dev.berth.kube.Quantities;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/** What a pod takes of its node's resources, by the rule that the kubelet admits it with. */
final class PodResources {
    private PodResources() {}

    static Map<String, Long> of(Pod pod, Set<String> notOfNodes) {
        PodSpec spec = pod.getSpec();
        Map<String, Long> running = new HashMap<>();
        Map<String, Long> initPeak = new HashMap<>();
        for (Container init : spec.getInitContainers()) {
            Map<String, Long> requests = requests(pod, init);
            if (Pods.isSidecar(init)) {
                merge(running, requests, PodResources::sum);
            } else {
                merge(requests, running, PodResources::sum); // beside the sidecars that started before it
                merge(initPeak, requests, Math::max);
            }
        }
        spec.getContainers().forEach(container -> merge(running, requests(pod, container), PodResources::sum));
        merge(running, initPeak, Math::max);
        if (spec.getResources() != null) {
            running.putAll(Quantities.amounts(spec.getResources().getRequests()));
        }
        merge(running, Quantities.amounts(spec.getOverhead()), PodResources::sum);

        running.keySet().removeAll(notOfNodes);
        running.values().removeIf(amount -> amount == 0);
        running.put("pods", 1L);
        return running;
    }

    /** During a resize a container has the larger of its old and new size, unless the new one was found infeasible. */
    private static Map<String, Long> requests(Pod pod, Container container) {
        ResourceRequirements resources = container.getResources();
        Map<String, Long> requests = Quantities.amounts(resources == null ? null : resources.getRequests());
        ContainerStatus status = statusOf(pod, container);
        if (status != null && status.getResources() != null) {
            if (isResizeInfeasible(pod)) {
                requests.keySet().removeAll(Set.of("cpu", "memory"));
            }
            merge(requests, Quantities.amounts(status.getResources().getRequests()), Math::max);
            merge(requests, Quantities.amounts(status.getAllocatedResources()), Math::max);
        }
        return requests;
    }

    private static @Nullable ContainerStatus statusOf(Pod pod, Container container) {
        if (pod.getStatus() != null) {
            for (List<ContainerStatus> statuses : List.of(
                    pod.getStatus().getContainerStatuses(), pod.getStatus().getInitContainerStatuses())) {
                for (ContainerStatus status : statuses) {
                    if (container.getName().equals(status.getName())) {
                        return status;
                    }
                }
            }
        }
        return null;
    }

    private static boolean isResizeInfeasible(Pod pod) {
        return pod.getStatus().getConditions().stream()
                .anyMatch(condition ->
                        "PodResizePending".equals(condition.getType()) && "Infeasible".equals(condition.getReason()));
    }

    private static void merge(Map<String, Long> into, Map<String, Long> from, BinaryOperator<Long> how) {
        from.forEach((resource, amount) -> into.merge(resource, amount, how));
    }

    private static long sum(long first, long second) {
        return Math.min(first + second, Quantities.MAX);
    }
}
