package dev.berth.core.place;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Capacities;
import dev.berth.core.Selections;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Grant;
import dev.berth.schemas.NodeTaint;
import dev.berth.schemas.Packing;
import dev.berth.schemas.WeightedSelection;
import java.util.List;

/** Ranks the nodes that fit: by the pod's own preferences first, and among equals by how tightly it packs. */
final class BestFit {
    private static final long WHOLE = 1000;
    private static final int TERM_BITS = 21;
    private static final long TERM_MAX = (1L << TERM_BITS) - 2;

    /** As much as the heaviest preferred term. */
    private static final int PENALTY_PER_SOFT_TAINT = 100;

    /** The same, for each step down a request's list of alternatives. */
    private static final int PENALTY_PER_FALLBACK = 100;

    private BestFit() {}

    /** What the pod dislikes in the node itself. */
    static int penalty(Demand demand, Fit fit) {
        NodeState node = fit.node();
        int penalty = PENALTY_PER_FALLBACK * fit.allotment().fallbacks();
        for (NodeTaint taint : requireNonNull(node.facts()).getTaints()) {
            if (Selections.isSoft(taint) && !Selections.tolerates(demand.getTolerations(), taint)) {
                penalty += PENALTY_PER_SOFT_TAINT;
            }
        }
        if (demand.getPreferences() != null) {
            for (WeightedSelection preferred : demand.getPreferences().getNodes()) {
                penalty += Selections.matches(preferred.getNodes(), node::label) ? 0 : preferred.getWeight();
            }
        }
        return penalty;
    }

    /** The lowest cost wins, and each term only breaks the ties of the one before. */
    static long cost(Demand demand, Fit fit) {
        Packing packing = demand.getPreferences() == null
                ? Packing.DEFAULT
                : demand.getPreferences().getPacking();
        long nodeRoom = roomOnNode(fit.node());
        long first = switch (packing) {
            case DEFAULT, TOPOLOGY -> roomOnChosenCards(fit);
            case BINPACK -> nodeRoom / Math.max(1, fit.node().devices().size());
            case SPREAD -> WHOLE - nodeRoom / Math.max(1, fit.node().devices().size());
        };
        long cost = Math.min(first, TERM_MAX);
        cost = (cost << TERM_BITS) | Math.min(nodeRoom, TERM_MAX);
        return (cost << TERM_BITS) | Math.min(cpuLoad(fit.node()), TERM_MAX);
    }

    /** A share goes to the fullest card that takes it, which keeps whole cards whole. */
    private static long roomOnChosenCards(Fit fit) {
        long room = 0;
        for (Grant grant : fit.grants()) {
            room += room(requireNonNull(fit.node().devices().get(grant.getDevice())));
        }
        for (List<ClaimGrant> grants : fit.allotment().grants()) {
            for (ClaimGrant grant : grants) {
                DeviceState device = fit.node().devices().get(grant.getDevice());
                room += device == null ? WHOLE : room(device);
            }
        }
        return room;
    }

    /** Keeps empty nodes for multi-GPU pods, and GPU-less pods away from idle GPUs. */
    private static long roomOnNode(NodeState node) {
        long room = 0;
        for (DeviceState device : node.devices().values()) {
            room += device.isGpu() ? room(device) : 0;
        }
        return room;
    }

    /** Among equals, spreads CPU load. */
    private static long cpuLoad(NodeState node) {
        return thousandths(node.used("cpu"), node.allocatable("cpu"));
    }

    /** In thousandths of the device, by the scarcest of its memory, cores and slots. */
    private static long room(DeviceState device) {
        long taken = Math.max(taken(device, Capacities.MEMORY_MIB), taken(device, Capacities.CORES));
        return WHOLE - Math.max(taken, taken(device, Capacities.SLOTS));
    }

    private static long taken(DeviceState device, String capacity) {
        return thousandths(device.used(capacity), device.capacity(capacity));
    }

    private static long thousandths(long used, long capacity) {
        return capacity <= 0 || used <= 0 ? 0 : Math.min(used, capacity) * WHOLE / capacity;
    }
}
