package dev.berth.core.place;

import dev.berth.core.place.Cause.Kind;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Demand;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.NodeTaint;
import dev.berth.schemas.TaintToleration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Every hard check of one shape against a node. */
public record NodeFit(Demand demand, Map<String, Set<String>> barredDomains) {
    private static final NodeTaint CORDON = new NodeTaint("node.kubernetes.io/unschedulable", "", "NoSchedule");

    public static NodeFit of(ClusterState state, Shape shape) {
        return new NodeFit(shape.demand(), shape.barredDomains(state));
    }

    /** Chooses devices on the node. */
    public Verdict search(NodeState node) {
        Cause cause = refusal(node);
        return cause == null ? new CardSearch(node, demand.getAsks()).run() : cause;
    }

    /** Checks devices that were chosen earlier, given as ids for each ask. */
    public Verdict verify(@Nullable NodeState node, List<List<String>> devices) {
        if (node == null) {
            return Cause.of(Kind.GONE);
        }
        Cause cause = refusal(node);
        return cause == null ? DeviceFit.verify(node, demand.getAsks(), devices) : cause;
    }

    private @Nullable Cause refusal(NodeState node) {
        NodeFacts facts = node.facts();
        if (facts == null) {
            return Cause.of(Kind.GONE);
        }
        if (!demand.getObstacles().isEmpty()) {
            return new Cause(Kind.OBSTACLE, demand.getObstacles().get(0));
        }
        Cause cause = selection(facts);
        if (cause == null && !demand.getAsks().isEmpty()) {
            cause = inventory(node);
        }
        return cause == null ? resources(node) : cause;
    }

    private @Nullable Cause selection(NodeFacts node) {
        if (node.getUnschedulable() && !tolerates(CORDON)) {
            return Cause.of(Kind.CORDONED);
        }
        for (NodeTaint taint : node.getTaints()) {
            if (!taint.getEffect().equals("PreferNoSchedule") && !tolerates(taint)) {
                return new Cause(Kind.TAINT, taint.getKey());
            }
        }
        if (!node.getLabels().entrySet().containsAll(demand.getNodeSelector().entrySet())) {
            return Cause.of(Kind.NODE_SELECTOR);
        }
        for (Map.Entry<String, Set<String>> barred : barredDomains.entrySet()) {
            if (barred.getValue().contains(node.getLabels().get(barred.getKey()))) {
                return Cause.of(Kind.REPELLED);
            }
        }
        return null;
    }

    private boolean tolerates(NodeTaint taint) {
        for (TaintToleration toleration : demand.getTolerations()) {
            if ((toleration.getKey().isEmpty() || toleration.getKey().equals(taint.getKey()))
                    && (toleration.getEffect().isEmpty()
                            || toleration.getEffect().equals(taint.getEffect()))
                    && (toleration.getValue() == null || toleration.getValue().equals(taint.getValue()))) {
                return true;
            }
        }
        return false;
    }

    private @Nullable Cause inventory(NodeState node) {
        if (!node.signals().isEmpty()) {
            return new Cause(Kind.NODE_SIGNAL, Collections.min(node.signals().keySet()));
        }
        if (node.devices().isEmpty()) {
            return Cause.of(Kind.NO_DEVICES);
        }
        if (node.hasUnknownHolder()) {
            return Cause.of(Kind.UNKNOWN_HOLDER);
        }
        for (Ask ask : demand.getAsks()) {
            if (node.devices().size() < ask.getCount()) {
                return new Cause(Kind.TOO_FEW_DEVICES, Integer.toString(ask.getCount()));
            }
            if (node.allocatable(ask.getResource()) == 0) {
                return new Cause(Kind.NOT_ADVERTISED, ask.getResource());
            }
        }
        return null;
    }

    private @Nullable Cause resources(NodeState node) {
        for (Map.Entry<String, Long> wanted : demand.getResources().entrySet()) {
            String resource = wanted.getKey();
            if (wanted.getValue() > node.allocatable(resource) - node.used(resource)) {
                return new Cause(Kind.RESOURCE, resource);
            }
        }
        return null;
    }
}
