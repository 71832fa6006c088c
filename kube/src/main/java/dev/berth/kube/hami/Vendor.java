package dev.berth.kube.hami;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.Pods;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One kind of card that HAMi shares, as data. An empty name stands for something that the vendor does not have.
 *
 * @param word names the kind in a decision, and in messages
 * @param templates null where memory is shared in any amount
 */
public record Vendor(
        String word,
        Resources resources,
        Keys keys,
        Defaults defaults,
        List<MigLayouts> mig,
        @Nullable Templates templates) {
    /** What containers ask for. */
    public record Resources(String count, String memory, String percent, String cores, String priority) {
        /** Those that say how much of a card. */
        public List<String> shares() {
            return Stream.of(memory, percent, cores)
                    .filter(name -> !name.isEmpty())
                    .toList();
        }
    }

    /**
     * Annotations.
     *
     * @param stem of the decision's two keys
     * @param choices the prefix of the pod's rules on model, NUMA and mode
     * @param runtime a third decision key, in JSON
     */
    public record Keys(
            String register,
            String handshake,
            String links,
            String stem,
            String useIds,
            String avoidIds,
            String choices,
            String runtime) {
        public String allocated() {
            return "hami.io/" + stem + "-devices-allocated";
        }

        public String toAllocate() {
            return "hami.io/" + stem + "-devices-to-allocate";
        }
    }

    /**
     * What HAMi fills in.
     *
     * @param exclusive whether a request for all of a card's memory is also given all of its cores
     * @param environment for every container of a pod with cards
     * @param environmentWithout for each container without them
     */
    public record Defaults(
            long memoryFactor,
            long memoryMiB,
            long cores,
            long count,
            boolean exclusive,
            String runtimeClass,
            Map<String, String> environment,
            Map<String, String> environmentWithout) {}

    /** The ways in which cards of these models can be partitioned, up to HAMi 2.9. */
    public record MigLayouts(List<String> models, List<List<MigInstances>> geometries) {}

    public record MigInstances(long memoryMiB, long cores, int count) {}

    /**
     * Fixed sizes that a share is rounded up to, unless the pod asks for a soft split.
     *
     * @param names by size in MiB
     * @param wholeMiB what can be had of a card, which is less than its {@code nominalMiB}
     * @param inPairs whether cards come two to a module that must not be split
     */
    public record Templates(
            NavigableMap<Long, String> names,
            long wholeMiB,
            long nominalMiB,
            boolean softByDefault,
            boolean inPairs,
            boolean alwaysInPairs) {
        public static final String SOFT = "hami-core";

        static boolean isSoft(Pod pod) {
            return SOFT.equals(Pods.annotation(pod, "huawei.com/vnpu-mode"));
        }

        String modeOf(Node node) {
            String soft = Pods.annotation(node, "hami-vnpu-core");
            return (soft == null ? softByDefault : soft.equals("true")) ? SOFT : "template";
        }

        /** Zero if no card is that large. */
        long roundUp(long memoryMiB) {
            return requireNonNullElse(names.ceilingKey(memoryMiB), memoryMiB <= nominalMiB ? wholeMiB : 0L);
        }
    }

    List<List<MigInstances>> geometriesFor(String model) {
        return mig.stream()
                .filter(layouts -> layouts.models().stream().anyMatch(model::contains))
                .findFirst()
                .map(MigLayouts::geometries)
                .orElse(List.of());
    }
}
