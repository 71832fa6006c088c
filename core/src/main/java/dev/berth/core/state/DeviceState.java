package dev.berth.core.state;

import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceRow;
import dev.berth.schemas.Grant;

/** A listed device and what is held of it. */
public final class DeviceState {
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

    /** Pods that the cluster runs hold more than the device has. */
    public boolean overbooked() {
        return device().getCapacity().keySet().stream().anyMatch(name -> used(name) > capacity(name));
    }

    void charge(Grant grant, int sign) {
        used.add(grant.getAmounts(), sign);
    }
}
