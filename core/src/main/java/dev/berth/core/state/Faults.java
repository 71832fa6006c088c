package dev.berth.core.state;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Demands;
import dev.berth.core.Limits;
import dev.berth.core.Sources;
import dev.berth.schemas.FaultSubject;
import dev.berth.schemas.Membership;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Every fault in a cluster, and the placed pods that each touches. */
public final class Faults {
    public static final String FLAPPING = "it has failed " + Limits.FLAP_ONSETS + " times within "
            + Limits.FLAP_MEMORY.toMinutes() + " minutes, and is held out until it has been sound for as long";

    /** {@code node} is empty for a switch, and for a device on no one node. */
    public record Fault(
            FaultSubject subject, String name, String node, String source, String reason, List<PodFacts> pods) {}

    private Faults() {}

    public static List<Fault> in(ClusterState state) {
        List<Fault> faults = new ArrayList<>(ofSwitches(state));
        state.nodeList().forEach(node -> faults.addAll(on(state, node)));
        return faults;
    }

    /** Of the node itself, and of its devices. */
    public static List<Fault> on(ClusterState state, NodeState node) {
        List<Fault> faults = new ArrayList<>();
        new TreeMap<>(node.signals())
                .forEach((source, reason) -> faults.add(new Fault(
                        FaultSubject.NODE,
                        node.name(),
                        node.name(),
                        source,
                        reason,
                        touched(
                                source,
                                node.holders().values().stream().filter(row -> Demands.hasDevices(row.getPod()))))));
        for (DeviceState device : node.devices().values()) {
            device.faults()
                    .forEach((source, reason) -> faults.add(new Fault(
                            FaultSubject.DEVICE,
                            device.displayId(),
                            node.name(),
                            source,
                            reason,
                            touched(source, usersOf(state, device)))));
        }
        return faults;
    }

    /** A switch touches the pods on its own nodes, and the gangs whose traffic crosses it. */
    public static List<Fault> ofSwitches(ClusterState state) {
        List<Fault> faults = new ArrayList<>();
        for (Fabric.Switch each : state.fabric().switches()) {
            String fault = each.fault();
            if (fault != null) {
                String source = each.facts().getFault() == null
                        ? Sources.FLAPPING
                        : Sources.SWITCH + each.facts().getName();
                Stream<PodRow> own = each.own().stream()
                        .flatMap(node -> node.holders().values().stream())
                        .filter(row -> Demands.hasDevices(row.getPod()));
                faults.add(new Fault(
                        FaultSubject.SWITCH,
                        each.facts().getName(),
                        "",
                        source,
                        fault,
                        touched(source, Stream.concat(own, crossing(state, each)))));
            }
        }
        return faults;
    }

    private static Stream<PodRow> crossing(ClusterState state, Fabric.Switch faulty) {
        return faulty.nodes().stream()
                .flatMap(node -> node.holders().values().stream())
                .flatMap(row -> Stream.ofNullable(row.getPod().getMember()))
                .map(Membership::getGang)
                .distinct()
                .map(gang -> state.membersOf(gang).stream()
                        .filter(row -> row.getHolding() != null)
                        .toList())
                .filter(members -> {
                    Set<NodeState> nodes = members.stream()
                            .map(row ->
                                    state.node(requireNonNull(row.getHolding()).getNode()))
                            .collect(Collectors.toSet());
                    return nodes.size() > 1
                            && faulty.children().stream()
                                    .noneMatch(child -> child.nodes().containsAll(nodes));
                })
                .flatMap(List::stream);
    }

    /** Through any dialect that describes its card. */
    private static Stream<PodRow> usersOf(ClusterState state, DeviceState device) {
        Set<String> ids = Stream.concat(
                        Stream.of(device),
                        device.rivals().stream().filter(rival -> rival.device().getIdentified()))
                .map(DeviceState::id)
                .collect(Collectors.toSet());
        Collection<PodRow> pods = device.node().name().isEmpty()
                ? state.pods()
                : device.node().holders().values();
        return pods.stream()
                .filter(row -> row.getHolding() != null
                        && (row.getHolding().getGrants().stream().anyMatch(grant -> ids.contains(grant.getDevice()))
                                || state.claims().of(row.getPod()).stream()
                                        .flatMap(claim -> Claims.grantsOf(claim).stream())
                                        .anyMatch(grant -> ids.contains(grant.getDevice()))));
    }

    private static List<PodFacts> touched(String source, Stream<PodRow> holders) {
        return !Sources.touchesPods(source)
                ? List.of()
                : holders.filter(row -> requireNonNull(row.getHolding()).getBound())
                        .map(PodRow::getPod)
                        .distinct()
                        .toList();
    }
}
