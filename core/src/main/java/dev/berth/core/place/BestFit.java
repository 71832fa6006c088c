package dev.berth.core.place;

import static java.util.Objects.requireNonNull;

import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Grant;
import java.util.Map;

/** Ranks the nodes that fit. The lowest cost wins, and each term only breaks the ties of the one before. */
final class BestFit {
    private static final long WHOLE = 1000;
    private static final int TERM_BITS = 21;
    private static final long TERM_MAX = (1L << TERM_BITS) - 2;

    private BestFit() {}

    static long cost(Fit fit) {
        long cost = Math.min(roomOnChosenCards(fit), TERM_MAX);
        cost = (cost << TERM_BITS) | Math.min(roomOnNode(fit.node()), TERM_MAX);
        return (cost << TERM_BITS) | Math.min(cpuLoad(fit.node()), TERM_MAX);
    }

    /** A share goes to the fullest card that takes it, which keeps whole cards whole. */
    private static long roomOnChosenCards(Fit fit) {
        long room = 0;
        for (Grant grant : fit.grants()) {
            room += room(requireNonNull(fit.node().devices().get(grant.getDevice())));
        }
        return room;
    }

    /** Keeps empty nodes for multi-GPU pods, and GPU-less pods away from idle GPUs. */
    private static long roomOnNode(NodeState node) {
        long room = 0;
        for (DeviceState device : node.devices().values()) {
            room += room(device);
        }
        return room;
    }

    /** Among equals, spreads CPU load. */
    private static long cpuLoad(NodeState node) {
        return thousandths(node.used("cpu"), node.allocatable("cpu"));
    }

    /** In thousandths of the device, by its scarcest capacity. */
    private static long room(DeviceState device) {
        long taken = 0;
        for (Map.Entry<String, Long> capacity : device.device().getCapacity().entrySet()) {
            taken = Math.max(taken, thousandths(device.used(capacity.getKey()), capacity.getValue()));
        }
        return WHOLE - taken;
    }

    private static long thousandths(long used, long capacity) {
        return capacity <= 0 || used <= 0 ? 0 : Math.min(used, capacity) * WHOLE / capacity;
    }
}
