package dev.berth.core.state;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Selections;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.DeviceRow;
import dev.berth.schemas.Holding;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.NodeRow;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Promise;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A node with its devices and holders. It outlives the Node for as long as it has either. The one whose name is empty
 * has the devices and claims that belong to no one node.
 */
public final class NodeState {
    private final String name;
    private final NavigableMap<String, DeviceState> devices = new TreeMap<>();
    private final NavigableMap<String, PodRow> holders = new TreeMap<>();
    private final NavigableMap<String, ClaimRow> claims = new TreeMap<>();
    private final NavigableMap<String, PodRow> promised = new TreeMap<>();
    private final Map<String, Integer> cardsBySource = new HashMap<>();
    private final Tally used = new Tally();
    private final Map<Certainty, Integer> holdersByCertainty = new EnumMap<>(Certainty.class);
    private @Nullable NodeRow row;
    private long stamp;
    private int position;

    NodeState(String name) {
        this.name = name;
    }

    public String name() {
        return name;
    }

    public @Nullable NodeRow row() {
        return row;
    }

    /** Null when the cluster has no such Node. */
    public @Nullable NodeFacts facts() {
        return row == null ? null : row.getNode();
    }

    /** Whether the node is known to list its devices, so that its count means sharing slots. */
    public boolean lists() {
        return row != null && row.getLists();
    }

    /** Faults of the node itself, by source. They keep new pods off all of its devices. */
    public Map<String, String> signals() {
        return row == null ? Map.of() : row.getSignals();
    }

    /** By id. Callers only read it. */
    public NavigableMap<String, DeviceState> devices() {
        return devices;
    }

    /** By {@link #holderKey}. Callers only read it. */
    public NavigableMap<String, PodRow> holders() {
        return holders;
    }

    /** The claims that hold devices for this node, by name. Callers only read it. */
    public NavigableMap<String, ClaimRow> claims() {
        return claims;
    }

    public static String holderKey(PodFacts pod) {
        return pod.getNamespace() + "/" + pod.getName() + "/" + pod.getUid();
    }

    /** A label of the node, or its name for {@link Selections#NODE_NAME}. */
    public @Nullable String label(String key) {
        NodeFacts facts = facts();
        if (facts == null) {
            return null;
        }
        return key.equals(Selections.NODE_NAME) ? name : facts.getLabels().get(key);
    }

    public long used(String resource) {
        return used.get(resource);
    }

    /** The waiting pods that room here is kept for. Callers only read it. */
    public Collection<PodRow> promised() {
        return promised.values();
    }

    /** What is closed to a newcomer: used, or promised. */
    public long taken(String resource) {
        long taken = used(resource);
        if (!promised.isEmpty()) {
            for (PodRow pod : promised.values()) {
                taken += pod.getPod().getDemand().getResources().getOrDefault(resource, 0L);
            }
        }
        return taken;
    }

    /** Of one of its devices' capacities. */
    long promised(String device, String capacity) {
        long total = 0;
        if (!promised.isEmpty()) {
            for (PodRow pod : promised.values()) {
                Promise promise = requireNonNull(pod.getPromise());
                for (Charge charge : Charge.of(promise.getGrants())) {
                    total += charge.device().equals(device) ? charge.amount(capacity) : 0;
                }
                for (ClaimGrant grant : promise.getClaimGrants()) {
                    total += grant.getDevice().equals(device)
                            ? grant.getAmounts().getOrDefault(capacity, 0L)
                            : 0;
                }
            }
        }
        return total;
    }

    /** Its index in {@link ClusterState#nodeList}, as last returned. */
    public int position() {
        return position;
    }

    public long allocatable(String resource) {
        NodeFacts facts = facts();
        return facts == null ? 0 : facts.getAllocatable().getOrDefault(resource, 0L);
    }

    /** Some pod here runs on devices that the ledger cannot name, so none of them is known to be free. */
    public boolean hasUnknownHolder() {
        return holdersByCertainty.getOrDefault(Certainty.UNKNOWN, 0) > 0
                || (lists() && holdersByCertainty.getOrDefault(Certainty.COUNTED, 0) > 0);
    }

    /** Differs between any two nodes of one state, and between any two versions of one node. */
    public long stamp() {
        return stamp;
    }

    void stamp(long next) {
        stamp = next;
    }

    void setPosition(int next) {
        position = next;
    }

    void promise(PodRow pod, int sign) {
        promised.compute(pod.getPod().getUid(), (uid, old) -> sign > 0 ? pod : null);
    }

    void setRow(@Nullable NodeRow next) {
        row = next;
    }

    /** Whether any of its devices can have {@link DeviceState#rivals()}. */
    public boolean hasSeveralSources() {
        return cardsBySource.size() > 1 && !name.isEmpty();
    }

    void removeDevice(String id) {
        countCard(devices.remove(id), -1);
    }

    DeviceState putDevice(DeviceRow deviceRow) {
        DeviceState device = new DeviceState(this, deviceRow);
        countCard(devices.put(device.id(), device), -1);
        countCard(device, 1);
        // A holding may name a device before the node lists it, or across a spell when it did not.
        for (PodRow holder : holders.values()) {
            for (Charge charge : Charge.of(requireNonNull(holder.getHolding()).getGrants())) {
                if (charge.device().equals(device.id())) {
                    device.charge(charge.amounts(), 1);
                }
            }
        }
        return device;
    }

    private void countCard(@Nullable DeviceState device, int sign) {
        if (device != null && !device.card().isEmpty()) {
            cardsBySource.merge(device.source(), sign, (count, more) -> count + more == 0 ? null : count + more);
        }
    }

    void charge(PodRow holder, Holding holding, int sign) {
        if (sign > 0) {
            holders.put(holderKey(holder.getPod()), holder);
        } else {
            holders.remove(holderKey(holder.getPod()));
        }
        used.add(holder.getPod().getDemand().getResources(), sign);
        holdersByCertainty.merge(holding.getCertainty(), sign, Integer::sum);
        for (Charge charge : Charge.of(holding.getGrants())) {
            DeviceState device = devices.get(charge.device());
            if (device != null) {
                device.charge(charge.amounts(), sign);
            }
        }
    }

    boolean isEmpty() {
        return row == null && devices.isEmpty() && holders.isEmpty() && claims.isEmpty() && promised.isEmpty();
    }
}
