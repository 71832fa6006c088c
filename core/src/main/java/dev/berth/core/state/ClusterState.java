package dev.berth.core.state;

import static java.util.Objects.requireNonNull;

import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.ClusterRow;
import dev.berth.schemas.DeviceRow;
import dev.berth.schemas.EpochGranted;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.Holding;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.NodeRow;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.PoolFacts;
import dev.berth.schemas.WriterRole;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/**
 * One cluster's rows, indexed for placement. Every total is derived from the rows, so a state restored from RocksDB or
 * a checkpoint cannot disagree with one built from events. Not thread-safe.
 */
public final class ClusterState {
    private final NavigableMap<String, NodeState> nodes = new TreeMap<>();
    private final Map<String, PodRow> pods = new HashMap<>();
    private final Fixtures fixtures = new Fixtures();
    private final Claims claims = new Claims();
    private final Pools pools = new Pools();
    private final Memberships memberships = new Memberships();
    private final Map<String, PodRow> promised = new TreeMap<>();
    private final Usage usage = new Usage();
    private final Censuses censuses = new Censuses(this);
    private ClusterRow header = new ClusterRow("", Map.of(), 0L, false);
    private @Nullable List<NodeState> nodeList;
    private @Nullable Fabric fabric;
    private int pendingPods;
    private int deviceCount;
    private int nodeCount;
    private final Map<String, Long> smallestCards = new HashMap<>();
    private long stamps;

    public static ClusterState of(Iterable<?> rows) {
        ClusterState state = new ClusterState();
        rows.forEach(state::put);
        return state;
    }

    public ClusterRow header() {
        return header;
    }

    public @Nullable EpochGranted epoch(WriterRole role) {
        return header.getEpochs().get(role.name());
    }

    /** By name. Callers only read it. */
    public NavigableMap<String, NodeState> nodes() {
        return nodes;
    }

    /** The values of {@link #nodes}, for loops that visit them all. */
    public synchronized List<NodeState> nodeList() {
        if (nodeList == null) {
            nodeList = List.copyOf(nodes.values());
            for (int i = 0; i < nodeList.size(); i++) {
                nodeList.get(i).setPosition(i);
            }
        }
        return nodeList;
    }

    public @Nullable NodeState node(String name) {
        return nodes.get(name);
    }

    public @Nullable DeviceState device(String node, String id) {
        NodeState owner = nodes.get(node);
        return owner == null ? null : owner.devices().get(id);
    }

    public @Nullable PodRow pod(String uid) {
        return pods.get(uid);
    }

    public Collection<PodRow> pods() {
        return Collections.unmodifiableCollection(pods.values());
    }

    public int pendingPods() {
        return pendingPods;
    }

    /** A card that two dialects describe counts once. */
    public int deviceCount() {
        return deviceCount
                - (int) nodes.values().stream()
                        .filter(NodeState::hasSeveralSources)
                        .flatMap(node -> node.devices().values().stream())
                        .filter(DeviceState::isDuplicate)
                        .count();
    }

    /** The Nodes that exist. {@link #nodes} also has those that are only remembered or held. */
    public int nodeCount() {
        return nodeCount;
    }

    /** The memory of the resource's smallest device, in MiB; zero if there is none. Queries call it side by side. */
    public synchronized long smallestCard(String resource) {
        return smallestCards.computeIfAbsent(
                resource,
                unused -> nodes.values().stream()
                        .flatMap(node -> node.devices().values().stream())
                        .filter(device -> device.device().getResource().equals(resource))
                        .mapToLong(DeviceState::wholeMemory)
                        .min()
                        .orElse(0));
    }

    public Fixtures fixtures() {
        return fixtures;
    }

    public Claims claims() {
        return claims;
    }

    public Pools pools() {
        return pools;
    }

    /** The gang's pods, waiting or not. Callers only read it. */
    public Collection<PodRow> membersOf(String gang) {
        return memberships.of(gang);
    }

    /** The pods that room is kept for. Callers only read it. */
    public Collection<PodRow> promised() {
        return promised.values();
    }

    /** Good until a node or a switch changes. */
    public synchronized Fabric fabric() {
        if (fabric == null) {
            fabric = new Fabric(nodeList(), fixtures);
        }
        return fabric;
    }

    public Usage usage() {
        return usage;
    }

    /** How many pods the census counts in each domain. Callers only read it, and only until the next change. */
    public Map<String, Integer> count(Census census) {
        return censuses.counts(census);
    }

    public @Nullable SpecificRecord row(RowKey key) {
        return switch (key.kind()) {
            case CLUSTER -> header;
            case NODE -> nodes.containsKey(key.name()) ? nodes.get(key.name()).row() : null;
            case DEVICE -> {
                DeviceState device = device(key.name(), key.id());
                yield device == null ? null : device.row();
            }
            case POD -> pods.get(key.name());
            case CLAIM -> claims.named(key.name());
            case FIXTURE -> fixtures.byKey().get(key.name());
        };
    }

    /** Every row, in no stated order. Rows are never changed in place, so other threads may keep them. */
    public List<SpecificRecord> rows() {
        List<SpecificRecord> rows = new ArrayList<>(rowCount());
        rows.add(header);
        for (NodeState node : nodes.values()) {
            if (node.row() != null) {
                rows.add(node.row());
            }
            node.devices().values().forEach(device -> rows.add(device.row()));
        }
        rows.addAll(pods.values());
        rows.addAll(claims.all());
        rows.addAll(fixtures.byKey().values());
        return rows;
    }

    /** At least the size of {@link #rows}, at no cost. */
    public int rowCount() {
        return 1
                + nodes.size()
                + deviceCount
                + pods.size()
                + claims.all().size()
                + fixtures.byKey().size();
    }

    /** Stores a row in place of the one with its key, and returns that key. */
    public RowKey put(Object row) {
        if (row instanceof PodRow pod) {
            charge(pods.put(pod.getPod().getUid(), pod), -1);
            charge(pod, 1);
            return RowKey.pod(pod.getPod().getUid());
        }
        if (row instanceof DeviceRow device) {
            changeDevices(device.getNode(), node -> pools.list(node.putDevice(device)));
            return RowKey.device(device.getNode(), device.getDevice().getId());
        }
        if (row instanceof ClaimRow claim) {
            setClaim(claim.getClaim().getName(), claim);
            return RowKey.claim(claim.getClaim().getName());
        }
        if (row instanceof Fixture fixture) {
            setFixture(fixture.getKey(), fixture);
            return RowKey.fixture(fixture.getKey());
        }
        if (row instanceof NodeRow next) {
            setNode(next.getName(), next);
            return RowKey.node(next.getName());
        }
        header = (ClusterRow) row;
        return RowKey.CLUSTER;
    }

    RowKey remove(RowKey key) {
        switch (key.kind()) {
            case POD -> charge(pods.remove(key.name()), -1);
            case CLAIM -> setClaim(key.name(), null);
            case DEVICE ->
                changeDevices(key.name(), node -> {
                    pools.unlist(node.devices().get(key.id()));
                    node.removeDevice(key.id());
                });
            case NODE -> setNode(key.name(), null);
            case FIXTURE -> setFixture(key.name(), null);
            case CLUSTER -> throw new IllegalArgumentException("the cluster's own row is never removed");
        }
        return key;
    }

    private synchronized void changeDevices(String name, Consumer<NodeState> change) {
        smallestCards.clear();
        change(name, change);
    }

    private void setNode(String name, @Nullable NodeRow row) {
        change(name, node -> {
            censuses.nodeWillChange(node.facts(), row == null ? null : row.getNode());
            NodeFacts next = row == null ? null : row.getNode();
            if (next == null
                    || node.facts() == null
                    || !next.getSwitches().equals(node.facts().getSwitches())) {
                fabric = null;
            }
            nodeCount -= node.facts() == null ? 0 : 1;
            node.setRow(row);
            nodeCount += node.facts() == null ? 0 : 1;
        });
    }

    private void setFixture(String key, @Nullable Fixture fixture) {
        fixtures.set(key, fixture);
        if (Fixtures.isNamespace(key)) {
            censuses.clear();
        }
        if (Fixtures.isOfFabric(key)) {
            fabric = null;
        }
        String pool = Fixtures.poolOf(key);
        if (pool != null) {
            pools.describe(pool, fixture == null ? null : (PoolFacts) fixture.getFacts());
        }
    }

    private void setClaim(String name, @Nullable ClaimRow row) {
        ClaimRow old = claims.set(name, row);
        ClaimHolding was = old == null ? null : old.getHolding();
        ClaimHolding now = row == null ? null : row.getHolding();
        if (was != null) {
            requireNonNull(nodes.get(was.getNode())).claims().remove(name);
        }
        if (now != null) {
            nodes.computeIfAbsent(now.getNode(), this::newNode).claims().put(name, row);
        }
        if (!Claims.grantsOf(old).equals(Claims.grantsOf(row))) {
            pools.charge(Claims.grantsOf(old), -1).forEach(node -> node.stamp(++stamps));
            pools.charge(Claims.grantsOf(row), 1).forEach(node -> node.stamp(++stamps));
        }
        if (was != null) {
            dropIfEmpty(requireNonNull(nodes.get(was.getNode())));
        }
    }

    private void charge(@Nullable PodRow pod, int sign) {
        if (pod == null) {
            return;
        }
        claims.refer(pod, sign);
        memberships.count(pod, sign);
        if (pod.getPromise() != null) {
            promised.compute(pod.getPod().getUid(), (uid, old) -> sign > 0 ? pod : null);
            change(pod.getPromise().getNode(), node -> node.promise(pod, sign));
        }
        Holding holding = pod.getHolding();
        if (holding == null) {
            pendingPods += sign;
            return;
        }
        change(holding.getNode(), node -> {
            node.charge(pod, holding, sign);
            censuses.charge(node, pod.getPod(), sign);
        });
        usage.charge(pod.getPod(), holding, sign);
    }

    private void change(String name, Consumer<NodeState> change) {
        NodeState node = nodes.computeIfAbsent(name, this::newNode);
        deviceCount -= node.devices().size();
        change.accept(node);
        deviceCount += node.devices().size();
        node.stamp(++stamps);
        dropIfEmpty(node);
    }

    private NodeState newNode(String name) {
        NodeState node = new NodeState(name);
        node.stamp(++stamps);
        nodeList = null;
        return node;
    }

    private void dropIfEmpty(NodeState node) {
        if (node.isEmpty()) {
            nodes.remove(node.name());
            nodeList = null;
        }
    }
}
