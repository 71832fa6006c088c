package dev.berth.kube.read;

import dev.berth.kube.Pods;
import dev.berth.kube.hami.HamiSettings;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The hard constraints that Berth cannot honour. A pod with one waits, and its condition names the constraint. */
public final class UnbuiltConstraints {
    /** Annotations or labels that put a pod in a gang or under a network topology. */
    private static final List<String> GROUP_MARKS = List.of(
            "scheduling.k8s.io/group-name",
            "scheduling.volcano.sh/group-name",
            "scheduling.x-k8s.io/pod-group",
            "kueue.x-k8s.io/pod-group-name",
            "pod-group-name",
            "volcano.sh/network-topology-highest-tier",
            "appgroup.diktyo.x-k8s.io");

    private UnbuiltConstraints() {}

    public static List<String> of(Pod pod, HamiSettings settings) {
        PodSpec spec = pod.getSpec();
        List<String> names = new ArrayList<>();

        if (spec.getSchedulingGroup() != null || spec.getAdditionalProperties().containsKey("workloadRef")) {
            names.add("gang scheduling (spec.schedulingGroup, spec.workloadRef)");
        }
        for (String mark : GROUP_MARKS) {
            if (Pods.annotation(pod, mark) != null
                    || pod.getMetadata().getLabels().containsKey(mark)) {
                names.add("gang or topology scheduling (" + mark + ")");
            }
        }
        return Stream.concat(
                        names.stream().map(name -> name + " is not supported yet"),
                        DeviceRequests.unserved(pod, settings).stream()
                                .map(resource -> "Berth does not serve the HAMi resource " + resource))
                .toList();
    }
}
