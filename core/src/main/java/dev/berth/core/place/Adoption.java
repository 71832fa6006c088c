package dev.berth.core.place;

import dev.berth.core.Capacities;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The grants of pods that Berth did not place. */
public final class Adoption {
    private Adoption() {}

    /**
     * For a running pod that names no devices. On a counting node it takes idle units, and if they are too few it is
     * still charged in full through the node's resource count. Listed cards are known only if it asks for all of them.
     */
    public static List<Grant> grants(NodeState node, List<Ask> asks) {
        List<Grant> grants = new ArrayList<>();
        for (Ask ask : asks) {
            List<DeviceState> devices = node.devices().values().stream()
                    .filter(device -> device.device().getResource().equals(ask.getResource()))
                    .toList();
            if (node.lists()
                    && (devices.size() != ask.getCount() || devices.stream().anyMatch(DeviceState::isPartitioned))) {
                return List.of();
            }
            List<Grant> taken = devices.stream()
                    .filter(device -> node.lists() || DeviceFit.used(ask, device, Capacities.SLOTS, grants) == 0)
                    .limit(ask.getCount())
                    .map(device -> whole(ask, device))
                    .toList();
            grants.addAll(taken);
        }
        return grants;
    }

    /** How a holder's amounts differ from those that Berth would have given it on the same cards, or null if they do not. */
    public static @Nullable String difference(NodeState node, PodFacts pod, Holding holding) {
        for (Ask ask : pod.getDemand().getAsks()) {
            for (Grant held : Fit.grantsFor(ask, holding.getGrants())) {
                DeviceState device = node.devices().get(held.getDevice());
                if (device == null || device.isPartitioned() || !device.device().getIdentified()) {
                    continue;
                }
                String theirs = describe(held);
                String ours = describe(DeviceFit.options(ask, device).get(0).grant());
                if (!theirs.equals(ours)) {
                    return "container " + (ask.getContainer() + 1) + " has " + theirs + " of " + device.id()
                            + ", where Berth would give " + ours;
                }
            }
        }
        return null;
    }

    /** Nothing limits a container that no decision names, so it has all of a card's memory. */
    private static Grant whole(Ask ask, DeviceState device) {
        Map<String, Long> amounts = device.device().getIdentified()
                ? Map.of(
                        Capacities.SLOTS,
                        1L,
                        Capacities.MEMORY_MIB,
                        device.capacity(Capacities.MEMORY_MIB),
                        Capacities.CORES,
                        0L)
                : device.device().getCapacity();
        return new Grant(ask.getContainer(), ask.getResource(), device.id(), "", amounts, ask.getPassing());
    }

    private static String describe(Grant grant) {
        return grant.getAmounts().get(Capacities.MEMORY_MIB) + " MiB and "
                + grant.getAmounts().get(Capacities.CORES) + " cores";
    }
}
