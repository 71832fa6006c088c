package dev.berth.api;

import dev.berth.core.Attributes;
import dev.berth.core.Capacities;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Device;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;

/**
 * A device, as the API lists it.
 *
 * @param reasons why the device takes no new pods: its faults, and also what does not make it unhealthy
 * @param conflict the pods that run hold more than there is
 */
public record DeviceItem(
        String cluster,
        String node,
        String id,
        String model,
        boolean identified,
        boolean healthy,
        List<String> reasons,
        boolean conflict,
        long memoryMiB,
        long memoryUsedMiB,
        long cores,
        long coresUsed,
        long slots,
        long slotsUsed) {
    static DeviceItem of(String cluster, NodeState node, DeviceState device) {
        Device facts = device.device();
        List<String> reasons = new ArrayList<>(new TreeMap<>(device.row().getSignals()).values());
        reasons.addAll(new TreeMap<>(node.signals()).values());
        boolean healthy = reasons.isEmpty();
        boolean conflict = facts.getIdentified()
                ? device.overbooked()
                : node.used(facts.getResource()) > node.allocatable(facts.getResource());
        if (conflict) {
            reasons.add("overbooked by the pods that run on it");
        }
        if (node.hasUnknownHolder()) {
            reasons.add("the node runs a pod whose cards are unknown");
        }
        if (node.allocatable(facts.getResource()) == 0) {
            reasons.add("the kubelet does not advertise " + facts.getResource());
        }
        if (facts.getUnserved() != null) {
            reasons.add("Berth cannot grant cards in " + facts.getUnserved());
        }
        return new DeviceItem(
                cluster,
                node.name(),
                device.id(),
                facts.getAttributes().getOrDefault(Attributes.MODEL, ""),
                facts.getIdentified(),
                healthy,
                reasons,
                conflict,
                device.capacity(Capacities.MEMORY_MIB),
                device.used(Capacities.MEMORY_MIB),
                device.capacity(Capacities.CORES),
                device.used(Capacities.CORES),
                device.capacity(Capacities.SLOTS),
                device.used(Capacities.SLOTS));
    }
}
