package dev.berth.core.plan;

import dev.berth.core.Limits;
import dev.berth.core.state.Fabric;
import dev.berth.core.state.NodeState;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Orders nodes so that a gang which fills them in turn crosses as few switches as it can. */
final class Layout {
    /** A switch or, without one, a node. */
    private record Part(Fabric.@Nullable Switch child, Set<NodeState> nodes, long room, boolean near) {}

    private final int[] copies;
    private final Set<NodeState> placedOn;
    private final IdentityHashMap<Fabric.Switch, Long> rooms = new IdentityHashMap<>();

    /** Takes how many members each node could hold, by its position, and the nodes that have some already. */
    Layout(int[] copies, Set<NodeState> placedOn) {
        this.copies = copies;
        this.placedOn = placedOn;
    }

    long room(Fabric.Switch domain) {
        return rooms.computeIfAbsent(domain, unused -> room(domain.connected()));
    }

    /** All of the domain's nodes: first those that that many members are meant for, then the rest. */
    List<NodeState> order(Fabric.Switch domain, long members) {
        Set<NodeState> order = new LinkedHashSet<>();
        fill(domain, members, order, 0);
        order.addAll(domain.connected());
        return List.copyOf(order);
    }

    /** Beside placed members first. Then the tightest part that takes all who are left or, while none does, the largest. */
    private void fill(Fabric.Switch domain, long members, Set<NodeState> order, int depth) {
        List<Part> parts = Stream.concat(
                        domain.children().stream().map(child -> part(child, child.connected(), room(child))),
                        domain.own().stream().map(node -> part(null, Set.of(node), copies[node.position()])))
                .filter(part -> part.room() > 0)
                .sorted(Comparator.comparing((Part part) -> !part.near()).thenComparingLong(part -> -part.room()))
                .toList();
        long left = members;
        for (int i = 0; i < parts.size() && left > 0; i++) {
            Part part = parts.get(i);
            for (int j = i + 1;
                    j < parts.size()
                            && parts.get(j).room() >= left
                            && parts.get(j).near() == part.near();
                    j++) {
                part = parts.get(j).room() < part.room() ? parts.get(j) : part;
            }
            if (part.child() != null && depth < Limits.SWITCH_DEPTH) {
                fill(part.child(), Math.min(left, part.room()), order, depth + 1);
            }
            order.addAll(part.nodes());
            left -= part.room();
        }
    }

    private Part part(Fabric.@Nullable Switch child, Set<NodeState> nodes, long room) {
        return new Part(
                child, nodes, room, !placedOn.isEmpty() && nodes.stream().anyMatch(placedOn::contains));
    }

    private long room(Set<NodeState> nodes) {
        long room = 0;
        for (NodeState node : nodes) {
            room += copies[node.position()];
        }
        return room;
    }
}
