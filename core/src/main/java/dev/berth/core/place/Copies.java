package dev.berth.core.place;

import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Exclusive;
import dev.berth.schemas.Grant;
import java.util.Map;

/** How many pods of one shape a node could take at most. It guides the search for a gang, and grants nothing. */
final class Copies {
    private Copies() {}

    /** For a node that takes one. */
    static int atMost(ClusterState state, Shape shape, NodeState node) {
        Demand demand = shape.demand();
        long copies = demand.getExclusives().stream().allMatch(Exclusive::getShared) ? Limits.GANG_MEMBERS : 1;
        for (Map.Entry<String, Long> wanted : demand.getResources().entrySet()) {
            copies = Math.min(
                    copies,
                    (node.allocatable(wanted.getKey()) - node.taken(wanted.getKey())) / Math.max(1, wanted.getValue()));
        }
        for (Ask ask : demand.getAsks()) {
            copies = Math.min(copies, sharesFor(ask, node) / ask.getCount());
        }
        long claimed = shape.claims().fewestDevices();
        boolean roaming = state.node("") != null;
        if (claimed > 0
                && !roaming
                && node.devices().values().stream()
                        .noneMatch(device -> device.isPooled() && device.capacity(Capacities.SLOTS) > 1)) {
            copies = Math.min(
                    copies,
                    node.devices().values().stream()
                                    .filter(device -> device.isPooled() && device.taken(Capacities.SLOTS) == 0)
                                    .count()
                            / claimed);
        }
        return (int) Math.max(1, copies);
    }

    private static long sharesFor(Ask ask, NodeState node) {
        long shares = 0;
        for (DeviceState device : node.devices().values()) {
            if (DeviceFit.unsuitable(ask, device) == null) {
                shares += device.isPartitioned()
                        ? device.device().getSlices().size()
                        : sharesOf(device, DeviceFit.options(ask, device).get(0).grant());
            }
        }
        return shares;
    }

    private static long sharesOf(DeviceState device, Grant grant) {
        long shares = Limits.GANG_MEMBERS;
        for (Map.Entry<String, Long> amount : grant.getAmounts().entrySet()) {
            if (amount.getValue() > 0) {
                shares = Math.min(
                        shares,
                        Math.max(0, device.capacity(amount.getKey()) - device.taken(amount.getKey()))
                                / amount.getValue());
            }
        }
        return shares;
    }
}
