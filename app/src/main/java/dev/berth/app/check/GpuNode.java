package dev.berth.app.check;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Capacities;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.kube.Quantities;
import dev.berth.kube.plugin.CountedGpus;
import dev.berth.schemas.NodeFacts;
import io.fabric8.kubernetes.api.model.Node;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A node that has GPUs, or says so.
 *
 * @param sign what marks it as one
 * @param publishes the ways in which it offers them
 * @param gpus physical cards, however they are shared or partitioned
 */
public record GpuNode(String name, String sign, List<String> publishes, long gpus) {
    private static final String DRIVER = "gpu.nvidia.com";
    private static final String COUNT = "nvidia.com/gpu.count";
    private static final List<String> LABELS =
            List.of("nvidia.com/gpu.present", "nvidia.com/gpu", COUNT, "feature.node.kubernetes.io/pci-10de.present");

    public static List<GpuNode> in(Survey survey) {
        return survey.state().nodeList().stream()
                .flatMap(node -> Stream.ofNullable(of(node, survey.mirror().node(node.name()))))
                .toList();
    }

    /** What GPU Feature Discovery found, or zero. */
    static long labelledCards(NodeState node) {
        return number(node, COUNT);
    }

    private static @Nullable GpuNode of(NodeState node, @Nullable Node object) {
        NodeFacts facts = node.facts();
        if (facts == null || object == null) {
            return null;
        }
        List<DeviceState> sliced = node.devices().values().stream()
                .filter(device ->
                        device.isPooled() && device.device().getResource().equals(DRIVER))
                .toList();
        List<DeviceState> own = node.devices().values().stream()
                .filter(device -> !device.isPooled())
                .toList();
        List<String> publishes = new ArrayList<>();
        if (!sliced.isEmpty()) {
            publishes.add("a " + DRIVER + " slice");
        }
        long counted = node.lists() ? 0 : counted(facts.getAllocatable());
        if (!own.isEmpty() || counted > 0) {
            publishes.add(node.lists() ? "HAMi's annotation" : "a count");
        }
        Stream<String> labels = LABELS.stream()
                .filter(label -> !Set.of("false", "0")
                        .contains(requireNonNullElse(node.label(label), "false").toLowerCase(Locale.ROOT)))
                .map(label -> "the label " + label);
        // A plugin that has died, or has lost its last card, leaves the capacity behind.
        long capacity = counted(Quantities.amounts(
                object.getStatus() == null ? null : object.getStatus().getCapacity()));
        Stream<String> resources = counted(facts.getAllocatable()) > 0
                ? Stream.of("allocatable GPUs")
                : capacity > 0 ? Stream.of("GPUs in its capacity") : Stream.empty();
        return Stream.of(
                        labels,
                        resources,
                        publishes.stream(),
                        node.lists() ? Stream.of("HAMi's annotation") : Stream.<String>of())
                .flatMap(signs -> signs)
                .findFirst()
                .map(sign -> new GpuNode(
                        node.name(),
                        sign,
                        publishes,
                        Math.max(
                                cardsIn(sliced),
                                node.lists() ? own.size() : own.isEmpty() ? counted : countedCards(node, own))))
                .orElse(null);
    }

    /** Partitions of one card name it, or else share its counters. */
    private static long cardsIn(List<DeviceState> devices) {
        return devices.stream()
                .map(device ->
                        !device.card().isEmpty() ? device.card() : requireNonNullElse(device.counterSet(), device.id()))
                .distinct()
                .count();
    }

    /** Replicas and MIG instances are fractions of a card. Under the MIG strategy "single" the label counts instances. */
    private static long countedCards(NodeState node, List<DeviceState> units) {
        if (!units.isEmpty() && labelledCards(node) > 0 && !countsInstances(node)) {
            return labelledCards(node);
        }
        long cores = units.stream()
                .mapToLong(unit -> unit.capacity(Capacities.CORES))
                .sum();
        return (cores + Capacities.CORES_PER_CARD - 1) / Capacities.CORES_PER_CARD;
    }

    static boolean countsInstances(NodeState node) {
        return requireNonNullElse(node.label("nvidia.com/gpu.product"), "").contains("-MIG-");
    }

    private static long counted(Map<String, Long> resources) {
        return resources.entrySet().stream()
                .filter(each -> CountedGpus.isCounted(each.getKey()))
                .mapToLong(Map.Entry::getValue)
                .sum();
    }

    static long number(NodeState node, String label) {
        String value = requireNonNullElse(node.label(label), "");
        return value.matches("\\d{1,9}") ? Long.parseLong(value) : 0;
    }
}
