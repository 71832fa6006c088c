package dev.berth.core.decide;

import dev.berth.core.Attributes;
import dev.berth.core.Limits;
import dev.berth.core.Sources;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceObserved;
import dev.berth.schemas.DeviceRemoved;
import dev.berth.schemas.DeviceReport;
import dev.berth.schemas.Inventory;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.NodeObserved;
import dev.berth.schemas.NodeRemoved;
import dev.berth.schemas.ObserveNode;
import dev.berth.schemas.SignalCleared;
import dev.berth.schemas.SignalNode;
import dev.berth.schemas.SignalRaised;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** Inventory and health. Each decision is the difference between what was reported and what the ledger holds. */
final class NodeDecisions {

    private static final String LIST_MISSING =
            "the node listed its cards before and lists none now; its GPU count means sharing slots";

    private NodeDecisions() {}

    static List<SpecificRecord> observe(ClusterState state, ObserveNode report) {
        String name = report.getNode().getName();
        NodeState node = state.node(name);
        boolean listed = node != null && node.lists();
        boolean lists = switch (report.getInventory()) {
            case LISTED -> true;
            case RECOUNTED -> false;
            case COUNTED -> listed;
        };
        boolean listMissing = listed && report.getInventory() == Inventory.COUNTED;
        String problem = listMissing ? LIST_MISSING : report.getProblem();

        List<SpecificRecord> events = new ArrayList<>();
        if (node == null || !Objects.equals(report.getNode(), node.facts()) || lists != listed) {
            events.add(new NodeObserved(report.getNode(), lists));
        }
        Map<String, String> raised = node == null ? Map.of() : node.signals();
        signal(events, name, null, raised, Sources.INVENTORY, problem);
        Stream.concat(
                        raised.keySet().stream().filter(Sources::isReportedWithNode),
                        report.getFaults().keySet().stream())
                .distinct()
                .sorted()
                .forEach(source -> signal(
                        events, name, null, raised, source, report.getFaults().get(source)));
        Map<String, DeviceState> known = node == null ? Map.of() : node.devices();
        known.values().stream()
                // With a problem, no cordons may only mean that they could not be read.
                .filter(device -> problem == null
                        ? device.isPooled()
                        : !report.getNode().getCordons().isEmpty())
                .forEach(device -> observeDevice(
                        events, name, report.getNode(), device, new DeviceReport(device.device(), Map.of())));
        // What cannot be read changes nothing: the last known devices stay, behind the signal.
        if (problem == null) {
            replaceDevices(events, report.getNode(), known, report.getDevices());
        }
        return events;
    }

    private static void replaceDevices(
            List<SpecificRecord> events, NodeFacts facts, Map<String, DeviceState> known, List<DeviceReport> reports) {
        String node = facts.getName();
        Map<String, DeviceReport> reported = new TreeMap<>();
        reports.forEach(report -> reported.put(report.getDevice().getId(), report));
        known.values().stream()
                .filter(device -> !device.isPooled() && !reported.containsKey(device.id()))
                .forEach(device -> events.add(new DeviceRemoved(node, device.id())));
        reported.forEach((id, report) -> observeDevice(events, node, facts, known.get(id), report));
    }

    static void observeDevice(
            List<SpecificRecord> events,
            String node,
            @Nullable NodeFacts facts,
            @Nullable DeviceState was,
            DeviceReport report) {
        Device device = report.getDevice();
        if (was == null || !was.device().equals(device)) {
            events.add(new DeviceObserved(node, device));
        }
        Map<String, String> raised = was == null ? Map.of() : was.row().getSignals();
        new TreeMap<>(report.getSignals())
                .forEach((source, reason) ->
                        signal(events, node, device.getId(), raised, source, reason.isEmpty() ? null : reason));
        // A cordon stands while its Node is away.
        if (facts != null && device.getIdentified()) {
            String uuid = device.getAttributes().getOrDefault(Attributes.UUID, "");
            String card = device.getPooled() == null ? "" : device.getPooled().getCard();
            String reason = Stream.of(device.getId(), uuid, card)
                    .map(facts.getCordons()::get)
                    .filter(Objects::nonNull)
                    .findFirst()
                    .orElse(null);
            signal(events, node, device.getId(), raised, Sources.CORDON, reason);
        }
    }

    static List<SpecificRecord> remove(ClusterState state, String name, Instant now) {
        NodeState node = state.node(name);
        if (node == null || node.facts() == null) {
            return List.of();
        }
        List<SpecificRecord> events = new ArrayList<>();
        replaceDevices(events, node.facts(), node.devices(), List.of());
        // A kubelet registers a deleted Node again with its slot count, but without the plugin's list.
        events.add(new NodeRemoved(name, node.lists() ? now.plus(Limits.NODE_MEMORY) : null));
        return events;
    }

    /** Forgets one deleted node whose time has come. One a tick is plenty, and keeps the decision small. */
    static List<SpecificRecord> forgetDeleted(ClusterState state, Instant now) {
        for (NodeState node : state.nodeList()) {
            Instant until = node.row() == null ? null : node.row().getRememberedUntil();
            if (until != null && !until.isAfter(now)) {
                return List.of(new NodeRemoved(node.name(), null));
            }
        }
        return List.of();
    }

    static List<SpecificRecord> signal(ClusterState state, SignalNode command) {
        NodeState node = state.node(command.getNode());
        List<SpecificRecord> events = new ArrayList<>();
        if (node != null && node.facts() != null) {
            signal(events, node.name(), null, node.signals(), command.getSource(), command.getReason());
        }
        return events;
    }

    private static void signal(
            List<SpecificRecord> events,
            String node,
            @Nullable String device,
            Map<String, String> raised,
            String source,
            @Nullable String reason) {
        if (!Objects.equals(raised.get(source), reason)) {
            events.add(
                    reason == null
                            ? new SignalCleared(node, device, source)
                            : new SignalRaised(node, device, source, reason));
        }
    }
}
