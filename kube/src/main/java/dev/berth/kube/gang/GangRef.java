package dev.berth.kube.gang;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.Catalog;
import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.kube.UntypedKind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The gang that a pod says it is in. */
public record GangRef(Kind kind, String namespace, String name) {
    public static final String VOLCANO_ANNOTATION = "scheduling.k8s.io/group-name";
    public static final List<String> ANNOTATIONS = List.of(VOLCANO_ANNOTATION, "scheduling.volcano.sh/group-name");
    public static final String COSCHEDULING_LABEL = "scheduling.x-k8s.io/pod-group";
    public static final String KUEUE_LABEL = "kueue.x-k8s.io/pod-group-name";

    /** Groups of different kinds may have one name. */
    public enum Kind {
        VOLCANO(""),
        COSCHEDULING(" (scheduler-plugins)"),
        KUEUE(" (Kueue)"),

        /** A pod in no group that has a rule of topology. */
        SOLE(" (the pod alone)");

        private final String suffix;

        Kind(String suffix) {
            this.suffix = suffix;
        }

        @Nullable
        UntypedKind podGroups() {
            return this == VOLCANO
                    ? UntypedKind.VOLCANO_GROUP
                    : this == COSCHEDULING ? UntypedKind.COSCHEDULING_GROUP : null;
        }
    }

    public static @Nullable GangRef of(Pod pod) {
        ObjectMeta metadata = pod.getMetadata();
        for (String key : ANNOTATIONS) {
            if (!Pods.text(pod, key).isEmpty()) {
                return named(Kind.VOLCANO, pod, Pods.text(pod, key));
            }
        }
        if (!metadata.getLabels().getOrDefault(COSCHEDULING_LABEL, "").isEmpty()) {
            return named(
                    Kind.COSCHEDULING, pod, requireNonNull(metadata.getLabels().get(COSCHEDULING_LABEL)));
        } else if (!metadata.getLabels().getOrDefault(KUEUE_LABEL, "").isEmpty()) {
            return named(Kind.KUEUE, pod, requireNonNull(metadata.getLabels().get(KUEUE_LABEL)));
        }
        return TopologyRules.isAnnotated(pod) ? named(Kind.SOLE, pod, metadata.getName()) : null;
    }

    /** Null if objects of that kind are no PodGroups. */
    public static @Nullable GangRef ofGroup(UntypedKind kind, HasMetadata group) {
        return Stream.of(Kind.values())
                .filter(each -> each.podGroups() == kind)
                .findFirst()
                .map(each -> named(each, group, group.getMetadata().getName()))
                .orElse(null);
    }

    /** Its name in the ledger. */
    public String id() {
        return key() + kind.suffix;
    }

    public @Nullable GenericKubernetesResource podGroup(Catalog catalog) {
        UntypedKind groups = kind.podGroups();
        return groups == null ? null : catalog.get(groups, key());
    }

    private String key() {
        return namespace + "/" + name;
    }

    /** No object has a longer name, and an annotation can be far longer than a key may. */
    private static GangRef named(Kind kind, HasMetadata object, String name) {
        return new GangRef(
                kind,
                object.getMetadata().getNamespace(),
                name.length() <= 253 && name.matches("[\\w.-]+") ? name : Unreadable.quote(name));
    }
}
