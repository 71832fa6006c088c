package dev.berth.core.place;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.core.place.Cause.Kind;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Grant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/**
 * Chooses devices on one node for all of a pod's containers, tightest first. The tightest card for one container can be
 * the only card for the next, so the search backs up when it must.
 */
final class CardSearch {
    private record Candidate(Grant grant, long memoryLeft) {}

    private final NodeState node;
    private final List<Ask> asks;
    private final List<Grant> grants = new ArrayList<>();
    private Cause nearestMiss = Cause.of(Kind.NO_DEVICES);
    private int retreats;

    CardSearch(NodeState node, List<Ask> asks) {
        this.node = node;
        this.asks = asks;
    }

    Verdict run() {
        if (asks.size() > 1 && lacksMemoryInTotal()) {
            return new Cause(Kind.DEVICE_CAPACITY, "memory");
        }
        if (fitFrom(0)) {
            return new Fit(node, List.copyOf(grants));
        }
        return retreats > Limits.SEARCH_RETREATS ? Cause.of(Kind.SEARCH_EXHAUSTED) : nearestMiss;
    }

    /** Spares the search where no arrangement could work. */
    private boolean lacksMemoryInTotal() {
        long spare = 0;
        for (DeviceState device : node.devices().values()) {
            spare += Math.max(0, device.capacity(Capacities.MEMORY_MIB) - device.used(Capacities.MEMORY_MIB));
        }
        for (Ask ask : asks) {
            spare -= ask.getCount() * ask.getAmounts().getOrDefault(Capacities.MEMORY_MIB, 0L);
        }
        return spare < 0;
    }

    private boolean fitFrom(int askIndex) {
        if (askIndex == asks.size()) {
            return true;
        }
        Ask ask = asks.get(askIndex);
        return choose(askIndex, candidates(ask), 0, ask.getCount());
    }

    private boolean choose(int askIndex, List<Candidate> candidates, int from, int missing) {
        if (missing == 0) {
            return fitFrom(askIndex + 1);
        }
        for (int i = from; i + missing <= candidates.size() && retreats <= Limits.SEARCH_RETREATS; i++) {
            if (i > from
                    && interchangeable(
                            candidates.get(i - 1).grant(), candidates.get(i).grant())) {
                continue;
            }
            grants.add(candidates.get(i).grant());
            if (choose(askIndex, candidates, i + 1, missing - 1)) {
                return true;
            }
            grants.remove(grants.size() - 1);
            retreats++;
        }
        return false;
    }

    /** Where one card led nowhere, a card of the same size and load does too. */
    private boolean interchangeable(Grant first, Grant second) {
        DeviceState one = requireNonNull(node.devices().get(first.getDevice()));
        DeviceState other = requireNonNull(node.devices().get(second.getDevice()));
        Map<String, Long> capacity = one.device().getCapacity();
        return capacity.equals(other.device().getCapacity())
                && capacity.keySet().stream()
                        .allMatch(name -> DeviceFit.used(one, name, grants) == DeviceFit.used(other, name, grants));
    }

    private List<Candidate> candidates(Ask ask) {
        List<Candidate> candidates = new ArrayList<>();
        for (DeviceState device : node.devices().values()) {
            Grant grant = DeviceFit.grant(ask, device);
            Cause cause = DeviceFit.refusal(ask, device, grant, grants);
            if (cause == null) {
                long left =
                        device.capacity(Capacities.MEMORY_MIB) - DeviceFit.used(device, Capacities.MEMORY_MIB, grants);
                candidates.add(new Candidate(grant, left));
            } else if (cause.kind().compareTo(nearestMiss.kind()) > 0) {
                nearestMiss = cause;
            }
        }
        candidates.sort(Comparator.comparingLong(Candidate::memoryLeft));
        return candidates;
    }
}
