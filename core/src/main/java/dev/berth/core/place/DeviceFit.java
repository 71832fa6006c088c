package dev.berth.core.place;

import static dev.berth.core.Capacities.CORES;
import static dev.berth.core.Capacities.CORES_PER_CARD;
import static dev.berth.core.Capacities.MEMORY_MIB;
import static dev.berth.core.Capacities.SLOTS;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Attributes;
import dev.berth.core.Selections;
import dev.berth.core.place.Cause.Kind;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceChoice;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Pick;
import dev.berth.schemas.Rule;
import dev.berth.schemas.Slice;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Does it fit on this device? */
final class DeviceFit {
    /** One way to serve an ask from one device. */
    record Option(DeviceState device, Grant grant, List<String> excludes) {}

    private DeviceFit() {}

    /** The one amount that the ask comes to or, on a partitioned device, each slice that is large enough. */
    static List<Option> options(Ask ask, DeviceState device) {
        Device facts = device.device();
        // A unit of a count is only ever taken whole.
        Map<String, Long> amounts = facts.getIdentified() ? amounts(ask, device) : facts.getCapacity();
        if (!device.isPartitioned()) {
            return List.of(new Option(
                    device,
                    new Grant(ask.getContainer(), ask.getResource(), device.id(), "", amounts, ask.getPassing()),
                    List.of()));
        }

        long wanted = isWhole(ask) && !ask.getAmounts().containsKey(MEMORY_MIB)
                ? device.wholeMemory()
                : amounts.getOrDefault(MEMORY_MIB, 0L);
        // No slice passes: the plugin keeps an init container's instance for as long as the pod lives.
        return facts.getSlices().stream()
                .filter(slice -> memoryOf(slice) >= wanted)
                .map(slice -> new Option(
                        device,
                        new Grant(
                                ask.getContainer(),
                                ask.getResource(),
                                device.id(),
                                slice.getName(),
                                slice.getAmounts(),
                                false),
                        slice.getExcludes()))
                .toList();
    }

    /** Null if the device is of a kind that the ask takes, and in working order. */
    static @Nullable Cause unsuitable(Ask ask, DeviceState device) {
        Device facts = device.device();
        if (!facts.getResource().equals(ask.getResource())) {
            return Cause.of(Kind.NO_DEVICES, ask.getResource());
        }
        DeviceChoice choice = ask.getChoice();
        Rule broken = choice.getRules().isEmpty() ? null : Selections.firstBroken(choice.getRules(), device::attribute);
        if (broken != null) {
            return Cause.of(Kind.DEVICE_RULE, broken.getKey());
        }
        if (facts.getUnserved() != null) {
            return Cause.of(Kind.DEVICE_UNSERVED, facts.getUnserved());
        }
        if (!facts.getIdentified() && !isWhole(ask)) {
            return Cause.of(Kind.NOT_SHAREABLE);
        }
        if (ask.getCount() > 1 && device.attribute(Attributes.ONE_PER_CONTAINER) != null) {
            return Cause.of(Kind.ONE_PER_CONTAINER);
        }
        if (!device.row().getSignals().isEmpty()) {
            return Cause.of(Kind.DEVICE_UNHEALTHY);
        }
        for (DeviceState rival : device.rivals()) {
            if (rival.taken(SLOTS) > 0) {
                return Cause.of(Kind.OTHER_DIALECT);
            }
            // Which unit of a count a tainted card is, nothing says. Its plugin takes the card out of the count.
            if (facts.getIdentified() && !rival.pooled().getTaints().isEmpty()) {
                return Cause.of(Kind.DEVICE_UNHEALTHY);
            }
        }
        return null;
    }

    /** Null if the option fits beside the device's holders and the pod's own earlier grants. */
    static @Nullable Cause refusal(Ask ask, Option option, List<Grant> earlier) {
        DeviceState device = option.device();
        Map<String, Long> amounts = option.grant().getAmounts();
        if (device.isPartitioned() && !isSliceFree(ask, option, earlier)) {
            return Cause.of(Kind.NO_SLICE);
        }
        for (Map.Entry<String, Long> amount : amounts.entrySet()) {
            String name = amount.getKey();
            long available = device.capacity(name) - used(ask, device, name, earlier);
            if (amount.getValue() > available && device.isLimitedBy(name)) {
                if (amount.getValue() <= available + device.taken(name) - device.used(name)) {
                    return Cause.of(Kind.PROMISED);
                }
                return device.isPartitioned()
                        ? Cause.of(Kind.NO_SLICE)
                        : new Cause(
                                Kind.DEVICE_CAPACITY,
                                name.equals(MEMORY_MIB) ? "memory" : name,
                                amount.getValue(),
                                Math.max(0, available));
            }
        }
        long cores = amounts.getOrDefault(CORES, 0L);
        long capacity = device.isPartitioned() ? 0 : device.capacity(CORES);
        // A container that names no cores may use them all, so it and an exclusive one never share a card.
        boolean exclusive = ask.getChoice().getIdleOnly() || (cores == CORES_PER_CARD && capacity == CORES_PER_CARD);
        if (exclusive && used(ask, device, SLOTS, earlier) > 0) {
            return Cause.of(Kind.NOT_EXCLUSIVE);
        }
        if (cores == 0 && capacity > 0 && used(ask, device, CORES, earlier) >= capacity) {
            return Cause.of(Kind.NO_COMPUTE);
        }
        return null;
    }

    /** Whether the two devices may serve one ask together. A device without the attribute goes with no other. */
    static boolean agree(Ask ask, DeviceState one, DeviceState other) {
        String name = ask.getChoice().getSameAttribute();
        return name.isEmpty()
                || (one.attribute(name) != null && Objects.equals(one.attribute(name), other.attribute(name)));
    }

    /** What is in use while the ask's container runs, which an earlier init container's share is not. */
    static long used(Ask ask, DeviceState device, String name, List<Grant> earlier) {
        long used = device.taken(name);
        for (Grant grant : earlier) {
            if (grant.getDevice().equals(device.id())
                    && (!grant.getPassing() || grant.getContainer() == ask.getContainer())) {
                used += grant.getAmounts().getOrDefault(name, 0L);
            }
        }
        return used;
    }

    static Verdict verify(NodeState node, List<Ask> asks, List<List<Pick>> picks) {
        List<Grant> grants = new ArrayList<>();
        for (int i = 0; i < asks.size(); i++) {
            Ask ask = asks.get(i);
            Set<Pick> distinct = new LinkedHashSet<>(picks.size() == asks.size() ? picks.get(i) : List.of());
            if (distinct.size() != ask.getCount()) {
                return Cause.of(Kind.WRONG_DEVICES);
            }
            DeviceState first = null;
            for (Pick pick : distinct) {
                Option option = find(ask, node.devices().get(pick.getDevice()), pick.getSlice());
                if (option == null || (first != null && !agree(ask, first, option.device()))) {
                    return Cause.of(Kind.WRONG_DEVICES);
                }
                first = requireNonNullElse(first, option.device());
                Cause cause = unsuitable(ask, option.device());
                cause = cause == null ? refusal(ask, option, grants) : cause;
                if (cause != null) {
                    return cause;
                }
                grants.add(option.grant());
            }
        }
        return new Fit(node, grants);
    }

    static @Nullable Option find(Ask ask, @Nullable DeviceState device, String slice) {
        return device == null
                ? null
                : options(ask, device).stream()
                        .filter(option -> option.grant().getSlice().equals(slice))
                        .findFirst()
                        .orElse(null);
    }

    private static boolean isSliceFree(Ask ask, Option option, List<Grant> earlier) {
        DeviceState device = option.device();
        return !device.overbooked()
                && !device.hasUnlistedPart()
                && option.excludes().stream().allMatch(name -> used(ask, device, name, earlier) == 0);
    }

    private static Map<String, Long> amounts(Ask ask, DeviceState device) {
        if (ask.getPercents().isEmpty()) {
            return ask.getAmounts();
        }
        Map<String, Long> amounts = new HashMap<>(ask.getAmounts());
        // Never 0, which HAMi's runtime reads as no limit at all.
        ask.getPercents()
                .forEach((name, percent) ->
                        amounts.putIfAbsent(name, Math.max(1, device.capacity(name) * percent / 100)));
        return amounts;
    }

    private static boolean isWhole(Ask ask) {
        return ask.getPercents().getOrDefault(MEMORY_MIB, 0) == 100;
    }

    private static long memoryOf(Slice slice) {
        return slice.getAmounts().getOrDefault(MEMORY_MIB, 0L);
    }
}
