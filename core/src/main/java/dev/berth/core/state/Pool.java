package dev.berth.core.state;

import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.PoolFacts;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One driver's pool: its listed devices, what claims hold of any device, listed or not, and its counters. */
public final class Pool {
    private final NavigableMap<String, DeviceState> devices = new TreeMap<>();
    private final Map<String, List<ClaimGrant>> held = new HashMap<>();
    private @Nullable PoolFacts facts;
    private @Nullable Drawn drawn;

    /** {@code certain} is false if nothing says what some held device draws. */
    private record Drawn(Tally counters, boolean certain) {}

    Pool() {}

    public @Nullable PoolFacts facts() {
        return facts;
    }

    /** By id. Callers only read it. */
    public NavigableMap<String, DeviceState> devices() {
        return devices;
    }

    /** Negative if held devices draw more than there is. */
    public long counterLeft(String name) {
        return (facts == null ? 0 : facts.getCounters().getOrDefault(name, 0L))
                - drawn().counters().get(name);
    }

    public boolean isDrawnOn(String counter) {
        return drawn().counters().get(counter) > 0;
    }

    /** Some claim holds a device that was never seen listed, and that may draw on any counter. */
    public boolean hasUnknownHolder() {
        return !drawn().certain();
    }

    /** The device, or a counter that it draws on, is promised more than once. */
    public boolean isOverbooked(DeviceState device) {
        return device.overbooked()
                || (device.isInUse()
                        && (device.pooled().getCounters().keySet().stream().anyMatch(name -> counterLeft(name) < 0)
                                || device.rivals().stream()
                                        .anyMatch(rival -> rival.isInUse()
                                                && rival.device().getIdentified())));
    }

    /** A device draws once, however many share it: the most that it was ever said to. Queries call it side by side. */
    private synchronized Drawn drawn() {
        if (drawn == null) {
            Tally counters = new Tally();
            boolean certain = true;
            for (Map.Entry<String, List<ClaimGrant>> each : held.entrySet()) {
                List<Map<String, Long>> accounts = Stream.concat(
                                each.getValue().stream()
                                        .map(ClaimGrant::getCounters)
                                        .filter(Objects::nonNull),
                                Stream.ofNullable(devices.get(each.getKey()))
                                        .map(device -> device.pooled().getCounters()))
                        .toList();
                Map<String, Long> most = new HashMap<>();
                accounts.forEach(account -> account.forEach((name, amount) -> most.merge(name, amount, Math::max)));
                counters.add(most, 1);
                certain &= !accounts.isEmpty();
            }
            drawn = new Drawn(counters, certain);
        }
        return drawn;
    }

    synchronized void describe(@Nullable PoolFacts next) {
        facts = next;
    }

    synchronized void list(DeviceState device) {
        devices.put(device.id(), device);
        held.getOrDefault(device.id(), List.of()).forEach(grant -> device.charge(grant.getAmounts(), 1));
        drawn = null;
    }

    synchronized void unlist(DeviceState device) {
        devices.remove(device.id(), device);
        drawn = null;
    }

    synchronized void charge(ClaimGrant grant, int sign) {
        List<ClaimGrant> grants = held.computeIfAbsent(grant.getDevice(), id -> new ArrayList<>());
        if (sign > 0) {
            grants.add(grant);
        } else if (grants.remove(grant) && grants.isEmpty()) {
            held.remove(grant.getDevice());
        }
        DeviceState device = devices.get(grant.getDevice());
        if (device != null) {
            device.charge(grant.getAmounts(), sign);
        }
        drawn = null;
    }

    /** The devices whose availability depends on this one's being held. */
    Collection<DeviceState> entangledWith(String id) {
        boolean hasCounters = facts != null && !facts.getCounters().isEmpty();
        return hasCounters
                ? devices.values()
                : Stream.ofNullable(devices.get(id)).toList();
    }

    boolean isEmpty() {
        return facts == null && devices.isEmpty() && held.isEmpty();
    }
}
