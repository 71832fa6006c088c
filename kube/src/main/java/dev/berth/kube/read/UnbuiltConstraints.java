package dev.berth.kube.read;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.Pods;
import dev.berth.schemas.Ask;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodAffinity;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Volume;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The hard constraints that Berth cannot honour. A pod with one waits, and its condition names the constraint. */
final class UnbuiltConstraints {
    private static final List<String> CARD_RULES = List.of(
            "nvidia.com/use-gputype",
            "nvidia.com/nouse-gputype",
            "nvidia.com/use-gpuuuid",
            "nvidia.com/nouse-gpuuuid",
            "nvidia.com/vgpu-mode");

    /** Annotations or labels that put a pod in a gang or under a network topology. */
    private static final List<String> GROUP_MARKS = List.of(
            "scheduling.k8s.io/group-name",
            "scheduling.volcano.sh/group-name",
            "scheduling.x-k8s.io/pod-group",
            "kueue.x-k8s.io/pod-group-name",
            "pod-group-name",
            "volcano.sh/network-topology-highest-tier",
            "appgroup.diktyo.x-k8s.io");

    /** Resources whose plugins, in a HAMi cluster, hand out no device without a decision annotation. */
    private static final Pattern OTHER_HAMI_VENDORS = Pattern.compile(
            "huawei\\.com/Ascend.*|cambricon\\.com/(vmlu|mlu\\.smlu\\..*)|hygon\\.com/dcu(num|mem|cores)"
                    + "|iluvatar\\.ai/.*(-vgpu|\\.vMem|\\.vCore)|metax-tech\\.com/(sgpu|vmemory|vcore)"
                    + "|mthreads\\.com/(vgpu|sgpu-.*)|enflame\\.com/(drs-gcu|gcu-memory|gcu-core)|kunlunxin\\.com/vxpu.*"
                    + "|amd\\.com/gpu(mem|cores)|birentech\\.com/gpu|vastaitech\\.com/va");

    private UnbuiltConstraints() {}

    static List<String> of(Pod pod, List<Ask> asks) {
        Set<String> names = new LinkedHashSet<>();
        ofPlacement(pod, names);
        ofContainers(pod, names);
        pod.getSpec().getVolumes().forEach(volume -> ofVolume(volume, names));
        if (!asks.isEmpty()) {
            ofCards(pod, asks, names);
        }
        return names.stream().map(name -> name + " is not supported yet").toList();
    }

    private static void ofPlacement(Pod pod, Set<String> names) {
        PodSpec spec = pod.getSpec();
        Affinity affinity = spec.getAffinity();
        if (affinity != null) {
            NodeAffinity toNodes = affinity.getNodeAffinity();
            if (toNodes != null && toNodes.getRequiredDuringSchedulingIgnoredDuringExecution() != null) {
                names.add("required node affinity (spec.affinity.nodeAffinity)");
            }
            PodAffinity toPods = affinity.getPodAffinity();
            if (toPods != null
                    && !toPods.getRequiredDuringSchedulingIgnoredDuringExecution()
                            .isEmpty()) {
                names.add("required pod affinity (spec.affinity.podAffinity)");
            }
        }
        if (!Repulsions.terms(pod).isEmpty()) {
            names.add("required pod anti-affinity (spec.affinity.podAntiAffinity)");
        }
        if (spec.getTopologySpreadConstraints().stream()
                .anyMatch(spread -> "DoNotSchedule".equals(spread.getWhenUnsatisfiable()))) {
            names.add("topology spread with DoNotSchedule (spec.topologySpreadConstraints)");
        }
        if (!spec.getResourceClaims().isEmpty()) {
            names.add("dynamic resource allocation (spec.resourceClaims)");
        }
        if (spec.getSchedulingGroup() != null || spec.getAdditionalProperties().containsKey("workloadRef")) {
            names.add("gang scheduling (spec.schedulingGroup, spec.workloadRef)");
        }
        for (String mark : GROUP_MARKS) {
            if (Pods.annotation(pod, mark) != null
                    || pod.getMetadata().getLabels().containsKey(mark)) {
                names.add("gang or topology scheduling (" + mark + ")");
            }
        }
    }

    private static void ofContainers(Pod pod, Set<String> names) {
        for (Container container : Pods.containers(pod)) {
            if (container.getPorts().stream().anyMatch(port -> requireNonNullElse(port.getHostPort(), 0) > 0)) {
                names.add("a host port (hostPort)");
            }
            if (container.getResources() != null) {
                container.getResources().getLimits().keySet().stream()
                        .filter(resource -> OTHER_HAMI_VENDORS.matcher(resource).matches())
                        .forEach(resource -> names.add("the HAMi resource " + resource));
            }
        }
    }

    private static void ofVolume(Volume volume, Set<String> names) {
        if (volume.getPersistentVolumeClaim() != null || volume.getEphemeral() != null) {
            names.add("a persistent volume claim (persistentVolumeClaim in spec.volumes)");
        } else if (Stream.of(
                        volume.getGcePersistentDisk(),
                        volume.getAwsElasticBlockStore(),
                        volume.getAzureDisk(),
                        volume.getCinder(),
                        volume.getIscsi(),
                        volume.getRbd(),
                        volume.getVsphereVolume(),
                        volume.getPortworxVolume())
                .anyMatch(Objects::nonNull)) {
            names.add("an attached disk in spec.volumes");
        }
    }

    private static void ofCards(Pod pod, List<Ask> asks, Set<String> names) {
        if (asks.get(0).getContainer() < pod.getSpec().getInitContainers().size()) {
            names.add("a GPU in an init container or sidecar (spec.initContainers)");
        }
        CARD_RULES.stream().filter(key -> !text(pod, key).isEmpty()).forEach(key -> names.add("the annotation " + key));
        if (Set.of("true", "t", "1").contains(text(pod, "nvidia.com/numa-bind"))) {
            names.add("the annotation nvidia.com/numa-bind");
        }
        if (text(pod, "hami.io/gpu-scheduler-policy").contains("mutex")) {
            names.add("the policy mutex in hami.io/gpu-scheduler-policy");
        }
    }

    private static String text(Pod pod, String annotation) {
        return requireNonNullElse(Pods.annotation(pod, annotation), "").strip().toLowerCase(Locale.ROOT);
    }
}
