package dev.berth.core.place;

import static dev.berth.core.Capacities.CORES;
import static dev.berth.core.Capacities.CORES_PER_CARD;
import static dev.berth.core.Capacities.MEMORY_MIB;
import static dev.berth.core.Capacities.SLOTS;
import static java.util.Objects.requireNonNull;

import dev.berth.core.place.Cause.Kind;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Device;
import dev.berth.schemas.Grant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Does it fit on this device? */
final class DeviceFit {
    private DeviceFit() {}

    /** What the ask would take of the device. A unit of a count is only ever taken whole. */
    static Grant grant(Ask ask, DeviceState device) {
        if (!device.device().getIdentified()) {
            return new Grant(ask.getContainer(), device.id(), device.device().getCapacity());
        }
        Map<String, Long> amounts = new HashMap<>(ask.getAmounts());
        // Never 0, which HAMi's runtime reads as no limit at all.
        ask.getPercents()
                .forEach((name, percent) -> amounts.put(name, Math.max(1, device.capacity(name) * percent / 100)));
        return new Grant(ask.getContainer(), device.id(), amounts);
    }

    /** Null if the grant fits beside the device's holders and the pod's own earlier grants. */
    static @Nullable Cause refusal(Ask ask, DeviceState device, Grant grant, List<Grant> earlier) {
        Device facts = device.device();
        if (!facts.getResource().equals(ask.getResource())) {
            return Cause.of(Kind.NO_DEVICES);
        }
        if (facts.getUnserved() != null) {
            return new Cause(Kind.DEVICE_UNSERVED, facts.getUnserved());
        }
        if (!facts.getIdentified() && ask.getPercents().getOrDefault(MEMORY_MIB, 0) != 100) {
            return Cause.of(Kind.NOT_SHAREABLE);
        }
        if (!device.row().getSignals().isEmpty()) {
            return Cause.of(Kind.DEVICE_UNHEALTHY);
        }
        Map<String, Long> amounts = grant.getAmounts();
        for (Map.Entry<String, Long> amount : amounts.entrySet()) {
            String name = amount.getKey();
            if (used(device, name, earlier) + amount.getValue() > device.capacity(name)) {
                return new Cause(Kind.DEVICE_CAPACITY, name.equals(MEMORY_MIB) ? "memory" : name);
            }
        }
        return computeRefusal(device, amounts.getOrDefault(CORES, 0L), earlier);
    }

    /** A container that names no cores may use them all, so it and an exclusive one never share a card. */
    private static @Nullable Cause computeRefusal(DeviceState device, long cores, List<Grant> earlier) {
        long capacity = device.capacity(CORES);
        if (cores == CORES_PER_CARD && capacity == CORES_PER_CARD && used(device, SLOTS, earlier) > 0) {
            return Cause.of(Kind.NOT_EXCLUSIVE);
        }
        if (cores == 0 && capacity > 0 && used(device, CORES, earlier) >= capacity) {
            return new Cause(Kind.DEVICE_CAPACITY, CORES);
        }
        return null;
    }

    static long used(DeviceState device, String name, List<Grant> earlier) {
        long used = device.used(name);
        for (Grant grant : earlier) {
            if (grant.getDevice().equals(device.id())) {
                used += grant.getAmounts().getOrDefault(name, 0L);
            }
        }
        return used;
    }

    static Verdict verify(NodeState node, List<Ask> asks, List<List<String>> devices) {
        if (devices.size() != asks.size()) {
            return Cause.of(Kind.WRONG_DEVICES);
        }
        List<Grant> grants = new ArrayList<>();
        for (int i = 0; i < asks.size(); i++) {
            Ask ask = asks.get(i);
            Set<String> ids = new LinkedHashSet<>(devices.get(i));
            if (ids.size() != ask.getCount() || !node.devices().keySet().containsAll(ids)) {
                return Cause.of(Kind.WRONG_DEVICES);
            }
            for (String id : ids) {
                DeviceState device = requireNonNull(node.devices().get(id));
                Grant grant = grant(ask, device);
                Cause cause = refusal(ask, device, grant, grants);
                if (cause != null) {
                    return cause;
                }
                grants.add(grant);
            }
        }
        return new Fit(node, grants);
    }
}
