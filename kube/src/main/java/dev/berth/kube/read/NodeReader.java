package dev.berth.kube.read;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Selections;
import dev.berth.kube.Catalog;
import dev.berth.kube.Pods;
import dev.berth.kube.Quantities;
import dev.berth.kube.Remit;
import dev.berth.kube.Unreadable;
import dev.berth.kube.hami.HamiCards;
import dev.berth.kube.hami.Vendor;
import dev.berth.kube.health.Cordons;
import dev.berth.kube.health.Position;
import dev.berth.kube.plugin.CountedGpus;
import dev.berth.schemas.DeviceReport;
import dev.berth.schemas.Inventory;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.NodeTaint;
import dev.berth.schemas.ObserveNode;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Reads a Node, in whichever dialect describes its GPUs. */
public final class NodeReader {
    private final Remit remit;
    private final Catalog catalog;
    private final Set<String> shareResources;

    public NodeReader(Remit remit, Catalog catalog) {
        this.remit = remit;
        this.catalog = catalog;
        this.shareResources = remit.hami().shareResources();
    }

    public Observation read(Node node, Position position) {
        NodeFacts facts = facts(node, position);
        Inventory inventory = inventory(node);
        Map<String, String> faults = faults(node, position);
        try {
            facts.getCordons().putAll(Cordons.of(node));
            List<DeviceReport> devices = inventory == Inventory.LISTED
                    ? listed(node)
                    : CountedGpus.read(node, facts.getAllocatable(), remit.hami());
            return new Observation(new ObserveNode(facts, inventory, devices, null, faults), null);
        } catch (Unreadable e) {
            return new Observation(
                    new ObserveNode(facts, inventory, List.of(), e.getMessage(), faults),
                    e.getMessage() + ". It takes no new GPU pods, and those on it keep their cards");
        }
    }

    /** Whether a volume that is yet to be seen can still change what is read of the node. */
    public boolean awaitsStorage(Node node) {
        String name = node.getMetadata().getName();
        return Attachments.on(catalog, name).size()
                < catalog.attachmentsOn(name).size();
    }

    /** For a Node that cannot be recorded: it takes no pods, and its known devices and holdings stay. */
    public Observation closed(Node node, String problem) {
        NodeFacts facts = new NodeFacts(
                node.getMetadata().getName(),
                Map.of(),
                List.of(),
                true,
                Map.of(),
                false,
                Map.of(),
                List.of(),
                List.of(),
                Map.of());
        return new Observation(
                new ObserveNode(facts, inventory(node), List.of(), problem, Map.of()),
                problem + ". It takes no new pods");
    }

    private Inventory inventory(Node node) {
        if (CountedGpus.isVouchedFor(node)) {
            return Inventory.RECOUNTED;
        }
        return remit.hami().vendors().stream().anyMatch(vendor -> HamiCards.describes(node, vendor))
                ? Inventory.LISTED
                : Inventory.COUNTED;
    }

    /** A handshake without a list is a fault only where no vendor has one: HAMi's scheduler leaves them for all vendors. */
    private List<DeviceReport> listed(Node node) throws Unreadable {
        List<Vendor> described = remit.hami().vendors().stream()
                .filter(vendor -> HamiCards.describes(node, vendor))
                .toList();
        List<Vendor> registered = described.stream()
                .filter(vendor -> Pods.annotation(node, vendor.keys().register()) != null)
                .toList();
        List<DeviceReport> devices = new ArrayList<>();
        for (Vendor vendor : registered.isEmpty() ? described : registered) {
            devices.addAll(HamiCards.read(node, vendor));
        }
        return devices;
    }

    private Map<String, String> faults(Node node, Position position) {
        Map<String, String> faults = new TreeMap<>(position.faults());
        faults.putAll(remit.policies().faultConditions().of(node));
        return faults;
    }

    private NodeFacts facts(Node node, Position position) {
        String name = node.getMetadata().getName();
        Map<String, String> labels = node.getMetadata().getLabels();
        NodeSpec spec = requireNonNullElse(node.getSpec(), new NodeSpec());
        Map<String, Long> allocatable = Quantities.amounts(
                node.getStatus() == null ? null : node.getStatus().getAllocatable());
        allocatable.keySet().removeAll(shareResources);
        List<NodeTaint> taints = spec.getTaints().stream()
                .map(taint ->
                        new NodeTaint(taint.getKey(), requireNonNullElse(taint.getValue(), ""), taint.getEffect()))
                .toList();
        Map<String, Integer> limits = Attachments.limits(catalog, name);
        return new NodeFacts(
                name,
                labels,
                taints,
                Boolean.TRUE.equals(spec.getUnschedulable()),
                allocatable,
                Selections.matches(remit.nodes(), labels::get),
                limits,
                limits.isEmpty() ? List.of() : Attachments.on(catalog, name),
                position.switches(),
                new TreeMap<>());
    }
}
