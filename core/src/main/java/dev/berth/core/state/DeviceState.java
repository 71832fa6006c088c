package dev.berth.core.state;

import dev.berth.core.Attributes;
import dev.berth.core.Capacities;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceRow;
import dev.berth.schemas.Slice;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A listed device and what is held of it. */
public final class DeviceState {
    private static final Set<String> NOMINAL =
            Set.of(Capacities.SLOTS, Capacities.MEMORY_MIB, Capacities.CORES, Capacities.SLICES);

    private final DeviceRow row;
    private final Tally used = new Tally();

    DeviceState(DeviceRow row) {
        this.row = row;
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

    public @Nullable String attribute(String name) {
        return name.equals(Attributes.ID) && device().getIdentified()
                ? id()
                : device().getAttributes().get(name);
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
        return device().getCapacity().keySet().stream()
                .anyMatch(name -> isLimitedBy(name) && used(name) > capacity(name));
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
