package dev.berth.core.place;

import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.core.place.Cause.Kind;
import dev.berth.core.place.DeviceFit.Option;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Grant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Chooses devices on one node for all of a pod's containers, best first. The best card for one container can be the only
 * card for the next, so the search backs up when it must.
 */
final class CardSearch {
    private final NodeState node;
    private final List<Ask> asks;
    private final List<Grant> grants = new ArrayList<>();
    private Cause nearestMiss = Cause.of(Kind.NO_DEVICES, "GPUs");
    private int retreats;

    CardSearch(NodeState node, List<Ask> asks) {
        this.node = node;
        this.asks = asks;
    }

    Verdict run() {
        Cause hopeless = asks.size() > 1 ? lackOfMemoryInTotal() : null;
        if (hopeless != null) {
            return hopeless;
        }
        if (fitFrom(0)) {
            return new Fit(node, List.copyOf(grants));
        }
        return retreats > Limits.SEARCH_RETREATS ? Cause.of(Kind.SEARCH_EXHAUSTED) : nearestMiss;
    }

    /** Spares the search where no arrangement could work. */
    private @Nullable Cause lackOfMemoryInTotal() {
        long available = node.devices().values().stream()
                .mapToLong(device ->
                        Math.max(0, device.capacity(Capacities.MEMORY_MIB) - device.used(Capacities.MEMORY_MIB)))
                .sum();
        long wanted = asks.stream()
                .filter(ask -> !ask.getPassing())
                .mapToLong(ask -> ask.getCount() * ask.getAmounts().getOrDefault(Capacities.MEMORY_MIB, 0L))
                .sum();
        return wanted > available ? new Cause(Kind.DEVICE_CAPACITY, "memory", wanted, available) : null;
    }

    private boolean fitFrom(int askIndex) {
        if (askIndex == asks.size()) {
            return true;
        }
        Ask ask = asks.get(askIndex);
        List<Option> options = options(ask);
        for (List<Option> group : groups(ask, options)) {
            if (group.size() < ask.getCount() && options.size() >= ask.getCount()) {
                missed(Cause.of(Kind.NOT_TOGETHER, ask.getChoice().getSameAttribute()));
            } else if (choose(askIndex, CardOrder.sort(ask, group, grants), 0, ask.getCount())) {
                return true;
            }
        }
        return false;
    }

    private boolean choose(int askIndex, List<Option> options, int from, int missing) {
        if (missing == 0) {
            return fitFrom(askIndex + 1);
        }
        Ask ask = asks.get(askIndex);
        for (int i = from; i + missing <= options.size() && retreats <= Limits.SEARCH_RETREATS; i++) {
            Option option = options.get(i);
            // One ask may take several slices of a card, so each must be checked against those just taken.
            boolean overlaps = option.device().isPartitioned() && missed(DeviceFit.refusal(ask, option, grants));
            if (overlaps || (i > from && interchangeable(ask, options.get(i - 1).device(), option.device()))) {
                continue;
            }
            grants.add(option.grant());
            if (choose(askIndex, options, i + 1, missing - 1)) {
                return true;
            }
            grants.remove(grants.size() - 1);
            retreats++;
        }
        return false;
    }

    /** Where one card led nowhere, a card of the same size and load does too, unless some ask tells them apart. */
    private boolean interchangeable(Ask ask, DeviceState one, DeviceState other) {
        Map<String, Long> capacity = one.device().getCapacity();
        return !one.isPartitioned()
                && asks.stream()
                        .allMatch(each -> each.getChoice().getSameAttribute().isEmpty())
                && capacity.equals(other.device().getCapacity())
                && capacity.keySet().stream()
                        .allMatch(name ->
                                DeviceFit.used(ask, one, name, grants) == DeviceFit.used(ask, other, name, grants));
    }

    private List<Option> options(Ask ask) {
        List<Option> fitting = new ArrayList<>();
        for (DeviceState device : node.devices().values()) {
            if (!missed(DeviceFit.unsuitable(ask, device))) {
                List<Option> options = DeviceFit.options(ask, device);
                missed(options.isEmpty() ? Cause.of(Kind.NO_SLICE) : null);
                for (Option option : options) {
                    if (!missed(DeviceFit.refusal(ask, option, grants))) {
                        fitting.add(option);
                    }
                }
            }
        }
        return fitting;
    }

    /** The sets of options that may be combined, smallest first so that large ones stay whole. */
    private static List<List<Option>> groups(Ask ask, List<Option> options) {
        if (ask.getCount() == 1 || ask.getChoice().getSameAttribute().isEmpty()) {
            return List.of(options);
        }
        List<List<Option>> groups = new ArrayList<>();
        for (Option option : options) {
            groups.stream()
                    .filter(group -> DeviceFit.agree(ask, group.get(0).device(), option.device()))
                    .findFirst()
                    .ifPresentOrElse(group -> group.add(option), () -> groups.add(new ArrayList<>(List.of(option))));
        }
        groups.sort(Comparator.comparingInt(List::size));
        return groups;
    }

    private boolean missed(@Nullable Cause cause) {
        nearestMiss = nearestMiss.or(cause);
        return cause != null;
    }
}
