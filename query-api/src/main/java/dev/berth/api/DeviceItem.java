package dev.berth.api;

import dev.berth.core.Attributes;
import dev.berth.core.Capacities;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.core.state.Pool;
import dev.berth.schemas.Device;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A device, as the API lists it.
 *
 * @param node null for a device that several nodes reach
 * @param reasons why the device takes no new pods: its faults, and also what does not make it unhealthy
 * @param conflict the pods that run hold more than there is
 * @param dra its {@code driver/pool/name}, if a slice publishes it
 */
public record DeviceItem(
        String cluster,
        @Nullable String node,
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
        long slotsUsed,
        @Nullable String dra) {
    public static DeviceItem of(String cluster, ClusterState state, DeviceState device) {
        NodeState node = device.node();
        Device facts = device.device();
        DeviceState pooled = device.isPooled()
                ? device
                : device.rivals().stream()
                        .filter(rival -> rival.displayId().equals(device.id()))
                        .findFirst()
                        .orElse(null);
        List<String> reasons = new ArrayList<>(new TreeMap<>(device.row().getSignals()).values());
        if (device.isGpu()) {
            reasons.addAll(new TreeMap<>(node.signals()).values());
        }
        if (pooled != null) {
            pooled.pooled()
                    .getTaints()
                    .forEach(taint -> reasons.add("tainted " + taint.getKey()
                            + (taint.getValue().isEmpty() ? "" : "=" + taint.getValue()) + ":" + taint.getEffect()));
        }
        boolean healthy = reasons.isEmpty();
        boolean conflict = (pooled != null && state.pools().of(pooled).isOverbooked(pooled))
                || (facts.getIdentified()
                        ? device.overbooked()
                        : node.used(facts.getResource()) > node.allocatable(facts.getResource()));
        if (conflict) {
            reasons.add("overbooked by the pods that run on it");
        }
        reasons.addAll(device.isPooled() ? hindrances(device, state.pools().of(device)) : hindrances(device));
        if (!device.isInUse() && device.rivals().stream().anyMatch(rival -> rival != pooled && rival.isInUse())) {
            reasons.add("its card may be held through another plugin or driver");
        }
        return new DeviceItem(
                cluster,
                node.name().isEmpty() ? null : node.name(),
                device.displayId(),
                facts.getAttributes().getOrDefault(Attributes.MODEL, ""),
                facts.getIdentified(),
                healthy,
                reasons,
                conflict,
                device.capacity(Capacities.MEMORY_MIB),
                device.usedInAll(Capacities.MEMORY_MIB),
                device.capacity(Capacities.CORES),
                device.usedInAll(Capacities.CORES),
                device.capacity(Capacities.SLOTS),
                device.usedInAll(Capacities.SLOTS),
                pooled == null ? null : pooled.id());
    }

    private static List<String> hindrances(DeviceState device) {
        List<String> reasons = new ArrayList<>();
        Device facts = device.device();
        if (device.node().hasUnknownHolder()) {
            reasons.add("the node runs a pod whose cards are unknown");
        }
        if (device.node().allocatable(facts.getResource()) == 0) {
            reasons.add("the kubelet does not advertise " + facts.getResource());
        }
        if (facts.getUnserved() != null) {
            reasons.add("Berth cannot grant cards in " + facts.getUnserved());
        }
        return reasons;
    }

    private static List<String> hindrances(DeviceState device, Pool pool) {
        List<String> reasons = new ArrayList<>();
        if (pool.facts() != null && pool.facts().getProblem() != null) {
            reasons.add("its pool is invalid: " + pool.facts().getProblem());
        }
        if (device.device().getUnserved() != null) {
            reasons.add("Berth cannot grant a device with " + device.device().getUnserved());
        }
        if (!device.isInUse()
                && device.pooled().getCounters().entrySet().stream()
                        .anyMatch(
                                each -> pool.hasUnknownHolder() || each.getValue() > pool.counterLeft(each.getKey()))) {
            reasons.add("it overlaps a partition that is held");
        }
        return reasons;
    }
}
