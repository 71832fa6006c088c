package dev.berth.core.state;

import static java.util.Objects.requireNonNull;

import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.PoolFacts;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The pools of all drivers. Their devices are also among those of their nodes. */
public final class Pools {
    private final Map<String, Pool> byName = new HashMap<>();
    private final NavigableMap<String, PoolFacts> unsettled = new TreeMap<>();
    private long stamp;

    Pools() {}

    /** A pool's own name may have slashes. A device's has none. */
    public static String poolOf(String deviceId) {
        return deviceId.substring(0, Math.max(0, deviceId.lastIndexOf('/')));
    }

    public @Nullable Pool named(String name) {
        return byName.get(name);
    }

    public Pool of(DeviceState device) {
        return requireNonNull(byName.get(poolOf(device.id())));
    }

    public @Nullable DeviceState device(String id) {
        Pool pool = byName.get(poolOf(id));
        return pool == null ? null : pool.devices().get(id);
    }

    /** Those that are incomplete or have a problem, by name. Callers only read it. */
    public Collection<PoolFacts> unsettled() {
        return unsettled.values();
    }

    /** Changes with everything about pools that does not change the stamps of the nodes which it bears on. */
    public long stamp() {
        return stamp;
    }

    /** Whether the holding has a device that is overbooked, or not listed. */
    public boolean isOverbooked(ClaimHolding holding) {
        return holding.getGrants().stream()
                .filter(grant -> !grant.getAmounts().isEmpty())
                .anyMatch(grant -> {
                    DeviceState device = device(grant.getDevice());
                    return device == null || of(device).isOverbooked(device);
                });
    }

    /** The nodes whose own devices are more or less available for these grants' being held. */
    public Set<NodeState> nodesTouchedBy(List<ClaimGrant> grants) {
        Set<NodeState> nodes = new HashSet<>();
        for (ClaimGrant grant : grants) {
            Pool pool = byName.get(poolOf(grant.getDevice()));
            if (pool != null) {
                pool.entangledWith(grant.getDevice()).forEach(device -> nodes.add(device.node()));
            }
        }
        return nodes;
    }

    void describe(String name, @Nullable PoolFacts facts) {
        change(name, pool -> pool.describe(facts));
        unsettled.compute(
                name,
                (same, old) -> facts == null || (facts.getComplete() && facts.getProblem() == null) ? null : facts);
        stamp++;
    }

    void list(DeviceState device) {
        if (device.isPooled()) {
            change(poolOf(device.id()), pool -> pool.list(device));
            stamp++;
        }
    }

    void unlist(@Nullable DeviceState device) {
        if (device != null && device.isPooled()) {
            change(poolOf(device.id()), pool -> pool.unlist(device));
            stamp++;
        }
    }

    /** Returns {@link #nodesTouchedBy} them. */
    Set<NodeState> charge(List<ClaimGrant> grants, int sign) {
        for (ClaimGrant grant : grants) {
            if (!grant.getAmounts().isEmpty()) {
                change(poolOf(grant.getDevice()), pool -> pool.charge(grant, sign));
            }
        }
        Set<NodeState> nodes = nodesTouchedBy(grants);
        stamp += nodes.stream().anyMatch(node -> node.name().isEmpty()) ? 1 : 0;
        return nodes;
    }

    private void change(String name, Consumer<Pool> change) {
        Pool pool = byName.computeIfAbsent(name, unused -> new Pool());
        change.accept(pool);
        if (pool.isEmpty()) {
            byName.remove(name);
        }
    }
}
