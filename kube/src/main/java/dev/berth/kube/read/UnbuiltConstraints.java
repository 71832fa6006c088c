package dev.berth.kube.read;

import dev.berth.kube.Pods;
import dev.berth.kube.gang.GangRef;
import dev.berth.kube.hami.HamiSettings;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The hard constraints that Berth cannot honour. A pod with one waits, and its condition names the constraint. */
public final class UnbuiltConstraints {
    /** KAI's link from a pod to its gang. */
    private static final String KAI_GROUP = "pod-group-name";

    private UnbuiltConstraints() {}

    public static List<String> of(Pod pod, HamiSettings settings) {
        PodSpec spec = pod.getSpec();
        List<String> names = new ArrayList<>();

        if (spec.getSchedulingGroup() != null || spec.getAdditionalProperties().containsKey("workloadRef")) {
            names.add("gang scheduling (spec.schedulingGroup, spec.workloadRef)");
        }
        if (Pods.annotation(pod, KAI_GROUP) != null && GangRef.of(pod) == null) {
            names.add("KAI's gang scheduling (" + KAI_GROUP + ")");
        }
        return Stream.concat(
                        names.stream().map(name -> name + " is not supported yet"),
                        DeviceRequests.unserved(pod, settings).stream()
                                .map(resource -> "Berth does not serve the HAMi resource " + resource))
                .toList();
    }
}
