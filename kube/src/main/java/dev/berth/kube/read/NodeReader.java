package dev.berth.kube.read;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.Quantities;
import dev.berth.kube.Unreadable;
import dev.berth.kube.hami.HamiCards;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.kube.plugin.CountedGpus;
import dev.berth.schemas.DeviceReport;
import dev.berth.schemas.Inventory;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.NodeTaint;
import dev.berth.schemas.ObserveNode;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeSpec;
import java.util.List;
import java.util.Map;

/** Reads a Node, in whichever dialect describes its GPUs. */
public final class NodeReader {
    private NodeReader() {}

    public static Observation read(Node node) {
        NodeFacts facts = facts(node);
        Inventory inventory = CountedGpus.isVouchedFor(node)
                ? Inventory.RECOUNTED
                : HamiCards.describes(node) ? Inventory.LISTED : Inventory.COUNTED;
        try {
            List<DeviceReport> devices = inventory == Inventory.LISTED
                    ? HamiCards.read(node)
                    : CountedGpus.read(node, facts.getAllocatable().getOrDefault(HamiRequests.GPU, 0L));
            return new Observation(new ObserveNode(facts, inventory, devices, null), null);
        } catch (Unreadable e) {
            return new Observation(
                    new ObserveNode(facts, inventory, List.of(), e.getMessage()),
                    e.getMessage() + ". It takes no new GPU pods, and those on it keep their cards");
        }
    }

    /** For a Node that cannot be recorded: it takes no pods, and its known devices and holdings stay. */
    public static Observation closed(Node node, String problem) {
        NodeFacts facts = new NodeFacts(node.getMetadata().getName(), Map.of(), List.of(), true, Map.of());
        Inventory inventory = HamiCards.describes(node) ? Inventory.LISTED : Inventory.COUNTED;
        return new Observation(
                new ObserveNode(facts, inventory, List.of(), problem), problem + ". It takes no new pods");
    }

    private static NodeFacts facts(Node node) {
        NodeSpec spec = requireNonNullElse(node.getSpec(), new NodeSpec());
        Map<String, Long> allocatable = Quantities.amounts(
                node.getStatus() == null ? null : node.getStatus().getAllocatable());
        allocatable.keySet().removeAll(HamiRequests.SHARE_RESOURCES);
        List<NodeTaint> taints = spec.getTaints().stream()
                .map(taint ->
                        new NodeTaint(taint.getKey(), requireNonNullElse(taint.getValue(), ""), taint.getEffect()))
                .toList();
        return new NodeFacts(
                node.getMetadata().getName(),
                node.getMetadata().getLabels(),
                taints,
                Boolean.TRUE.equals(spec.getUnschedulable()),
                allocatable);
    }
}
