package dev.berth.core.state;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Attributes;
import dev.berth.core.Capacities;
import dev.berth.core.Sources;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceRow;
import dev.berth.schemas.NodeTaint;
import dev.berth.schemas.Pooled;
import dev.berth.schemas.Slice;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A listed device and what is held of it. */
public final class DeviceState {
    private static final Set<String> NOMINAL =
            Set.of(Capacities.SLOTS, Capacities.MEMORY_MIB, Capacities.CORES, Capacities.SLICES);

    private final NodeState node;
    private final DeviceRow row;
    private final Tally used = new Tally();

    DeviceState(NodeState node, DeviceRow row) {
        this.node = node;
        this.row = row;
    }

    public NodeState node() {
        return node;
    }

    public DeviceRow row() {
        return row;
    }

    public Device device() {
        return row.getDevice();
    }

    public String id() {
        return device().getId();
    }

    public long capacity(String name) {
        return device().getCapacity().getOrDefault(name, 0L);
    }

    public long used(String name) {
        return used.get(name);
    }

    /** What is closed to a newcomer: used, or promised. */
    public long taken(String name) {
        return used(name) + node.promised(id(), name);
    }

    /** Its signals and its taints, by source. */
    public Map<String, String> faults() {
        Map<String, String> faults = new TreeMap<>(row.getSignals());
        for (NodeTaint taint : isPooled() ? pooled().getTaints() : List.<NodeTaint>of()) {
            faults.put(
                    Sources.TAINT + taint.getKey(),
                    "tainted " + taint.getKey() + (taint.getValue().isEmpty() ? "" : "=" + taint.getValue()) + ":"
                            + taint.getEffect());
        }
        return faults;
    }

    public @Nullable String attribute(String name) {
        return name.equals(Attributes.ID) && device().getIdentified()
                ? id()
                : device().getAttributes().get(name);
    }

    /** Pods get it through claims, and not by asking for a resource. */
    public boolean isPooled() {
        return device().getPooled() != null;
    }

    /** For a device that {@link #isPooled}. */
    public Pooled pooled() {
        return requireNonNull(device().getPooled());
    }

    /** Drivers pool network cards and other things too. */
    public boolean isGpu() {
        return !isPooled() || capacity(Capacities.CORES) > 0;
    }

    public boolean isInUse() {
        return used(Capacities.SLOTS) > 0;
    }

    /** Whether the two may be one card, or parts of one, that different dialects or pools describe. */
    public boolean rivals(DeviceState other) {
        if (node != other.node
                || node.name().isEmpty()
                || source().equals(other.source())
                || card().isEmpty()
                || other.card().isEmpty()) {
            return false;
        }
        return card().equals(other.card())
                || !device().getIdentified()
                || !other.device().getIdentified();
    }

    public List<DeviceState> rivals() {
        return node.hasSeveralSources()
                ? node.devices().values().stream().filter(this::rivals).toList()
                : List.of();
    }

    /** The UUID where it has one, so that a card is called the same in every dialect. */
    public String displayId() {
        String uuid = device().getAttributes().getOrDefault(Attributes.UUID, "");
        return uuid.isEmpty() ? id() : uuid;
    }

    /** It is a pool's description of a card that the Node lists too. */
    public boolean isDuplicate() {
        return isPooled() && !displayId().equals(id()) && node.devices().containsKey(displayId());
    }

    /** Also what is held through its duplicates. */
    public long usedInAll(String name) {
        return used(name)
                + (isPooled()
                        ? 0
                        : rivals().stream()
                                .filter(rival -> rival.displayId().equals(id()))
                                .mapToLong(rival -> rival.used(name))
                                .sum());
    }

    /** The first of the counter sets that it draws on, with its pool; null if it is no partition of a pooled device. */
    public @Nullable String counterSet() {
        if (!isPooled() || pooled().getCounters().isEmpty()) {
            return null;
        }
        String counter = Collections.min(pooled().getCounters().keySet());
        return source() + "/" + counter.substring(0, Math.max(0, counter.lastIndexOf('/')));
    }

    public String card() {
        return isPooled() ? pooled().getCard() : id();
    }

    /** Its pool or, for a device that the Node itself describes, empty. */
    String source() {
        return isPooled() ? Pools.poolOf(id()) : "";
    }

    public boolean isPartitioned() {
        return !device().getSlices().isEmpty();
    }

    /** What all of the device comes to, in MiB. Its largest slice is a little smaller than the card. */
    public long wholeMemory() {
        List<Slice> slices = device().getSlices();
        Map<String, Long> whole = slices.isEmpty()
                ? device().getCapacity()
                : slices.get(slices.size() - 1).getAmounts();
        return whole.getOrDefault(Capacities.MEMORY_MIB, 0L);
    }

    /** On a partitioned device only the counters limit. Its slices' memory and cores are nominal, and add up to more. */
    public boolean isLimitedBy(String name) {
        return !isPartitioned() || !NOMINAL.contains(name);
    }

    /** Pods that the cluster runs hold more than the device has. */
    public boolean overbooked() {
        if (isPooled() && used(Capacities.EXCLUSIVE) > 0) {
            return used(Capacities.SLOTS) > 1;
        }
        // A pooled device's memory and cores are only for show. Its own quantities are what it is shared by.
        if (isPooled()) {
            return (!pooled().getShareable() && used(Capacities.SLOTS) > 1)
                    || pooled().getQuantities().keySet().stream().anyMatch(name -> quantityLeft(name) < 0);
        }
        return device().getCapacity().keySet().stream()
                .anyMatch(name -> isLimitedBy(name) && used(name) > capacity(name));
    }

    /** Of one of a pooled device's own quantities. */
    public long quantityLeft(String name) {
        return pooled().getQuantities().getOrDefault(name, 0L) - used(Capacities.QUANTITY + name);
    }

    /** Some holder has a part that the device does not list, as after a change of partitions, so it could be anywhere. */
    public boolean hasUnlistedPart() {
        return used(Capacities.SLOTS) != used(Capacities.SLICES)
                || used.namesInUse()
                        .anyMatch(name ->
                                isLimitedBy(name) && !device().getCapacity().containsKey(name));
    }

    void charge(Map<String, Long> amounts, int sign) {
        used.add(amounts, sign);
    }
}
