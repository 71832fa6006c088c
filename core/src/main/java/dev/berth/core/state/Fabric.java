package dev.berth.core.state;

import dev.berth.schemas.FaultHistory;
import dev.berth.schemas.FaultSubject;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.SwitchFacts;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The tree of switches, under a root that stands for the whole cluster. */
public final class Fabric {
    private static final SwitchFacts ROOT = new SwitchFacts("", Integer.MAX_VALUE, "", "", null, null);

    /** One switch, and what is beneath it. Callers only read what they are given. */
    public static final class Switch {
        private final SwitchFacts facts;
        private final @Nullable String fault;
        private final List<Switch> children = new ArrayList<>();
        private final Set<NodeState> nodes = new LinkedHashSet<>();
        private final Set<NodeState> own = new LinkedHashSet<>();
        private final Set<NodeState> connected = new LinkedHashSet<>();

        private Switch(SwitchFacts facts, @Nullable String fault) {
            this.facts = facts;
            this.fault = fault;
        }

        public SwitchFacts facts() {
            return facts;
        }

        /** As reported, or that it is held out for flapping. */
        public @Nullable String fault() {
            return fault;
        }

        public List<Switch> children() {
            return children;
        }

        public Set<NodeState> nodes() {
            return nodes;
        }

        /** The nodes that are beneath none of its children. */
        public Set<NodeState> own() {
            return own;
        }

        /** The nodes that reach each other through it and healthy switches beneath it. None, if it is faulty. */
        public Set<NodeState> connected() {
            return connected;
        }
    }

    private final Switch root = new Switch(ROOT, null);
    private final List<Switch> switches;

    Fabric(List<NodeState> nodes, Fixtures fixtures) {
        Map<String, Switch> byName = new TreeMap<>();
        for (SwitchFacts facts : fixtures.switches()) {
            FaultHistory history =
                    fixtures.get(Fixtures.faultsKey(FaultSubject.SWITCH, "", facts.getName()), FaultHistory.class);
            boolean heldOut = history != null && history.getHeldOut();
            byName.put(
                    facts.getName(),
                    new Switch(facts, facts.getFault() == null && heldOut ? Faults.FLAPPING : facts.getFault()));
        }
        byName.values()
                .forEach(each -> byName.getOrDefault(each.facts.getParent(), root)
                        .children
                        .add(each));
        for (NodeState node : nodes) {
            NodeFacts facts = node.facts();
            if (facts != null) {
                root.nodes.add(node);
                facts.getSwitches().stream()
                        .map(byName::get)
                        .filter(Objects::nonNull)
                        .forEach(above -> above.nodes.add(node));
            }
        }
        connect();
        switches = byName.values().stream()
                .sorted(Comparator.comparingInt(each -> each.facts.getTier()))
                .toList();
    }

    public Switch root() {
        return root;
    }

    /** By tier, then by name. The root is not among them. */
    public List<Switch> switches() {
        return switches;
    }

    /** Children first. A cycle, as there may be in the middle of an update, is not reached and so connects nothing. */
    private void connect() {
        List<Switch> downwards = new ArrayList<>(List.of(root));
        for (int i = 0; i < downwards.size(); i++) {
            downwards.addAll(downwards.get(i).children);
        }
        Collections.reverse(downwards);
        for (Switch each : downwards) {
            each.own.addAll(each.nodes);
            each.children.forEach(child -> each.own.removeAll(child.nodes));
            if (each.fault == null) {
                each.children.forEach(child -> each.connected.addAll(child.connected));
                each.connected.addAll(each.own);
            }
        }
    }
}
