package dev.berth.core.decide;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.place.Adoption;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Adopted;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Bound;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.PodEnded;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodObserved;
import dev.berth.schemas.PodRow;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** What the cluster shows of pods. It outranks the ledger, so nothing here is refused. */
final class PodDecisions {
    private PodDecisions() {}

    static List<SpecificRecord> observe(ClusterState state, ObservePod report, Instant now) {
        PodFacts pod = report.getPod();
        PodRow row = state.pod(pod.getUid());
        Holding holding = row == null ? null : row.getHolding();
        String node = report.getNode();
        if (holding != null && holding.getBound() && node == null) {
            // No pod is ever unbound, so this report is old, or else etcd was restored. Only a new list can show that.
            // The pod then keeps its room, and the binder finds out which.
            Holding reserved = new Holding(
                    holding.getNode(),
                    holding.getGrants(),
                    holding.getVolumes(),
                    holding.getCertainty(),
                    holding.getSince(),
                    false);
            return state.header().getSynced()
                    ? List.of()
                    : List.of(new PodObserved(pod), new Adopted(pod.getUid(), reserved));
        }
        List<SpecificRecord> events = new ArrayList<>(2);
        if (row == null || !row.getPod().equals(pod)) {
            events.add(new PodObserved(pod));
        }
        // The grants of a known holding stand: from the bind on, a tenant can edit what the pod says of them.
        if (node != null && (holding == null || !holding.getNode().equals(node))) {
            events.add(new Adopted(pod.getUid(), adopt(state.node(node), node, report, now)));
        } else if (node != null && holding != null && !holding.getBound()) {
            events.add(confirm(pod.getUid(), holding, report.getGrants()));
        }
        return events;
    }

    /**
     * A pod may turn up on its reserved node naming other cards. Either someone else bound it or its tenant has edited it
     * already, and nothing tells which, so it is charged for both.
     */
    private static SpecificRecord confirm(String uid, Holding reserved, @Nullable List<Grant> named) {
        if (named == null || reserved.getCertainty() != Certainty.NAMED) {
            return new Bound(uid);
        }
        Map<List<Object>, Grant> both = new LinkedHashMap<>();
        Stream.concat(reserved.getGrants().stream(), named.stream())
                .forEach(grant -> both.merge(
                        List.of(grant.getContainer(), grant.getDevice(), grant.getSlice()),
                        grant,
                        PodDecisions::larger));
        List<Grant> grants = both.values().stream()
                .sorted(Comparator.comparingInt(Grant::getContainer))
                .toList();
        return grants.equals(reserved.getGrants())
                ? new Bound(uid)
                : new Adopted(
                        uid,
                        new Holding(
                                reserved.getNode(),
                                grants,
                                reserved.getVolumes(),
                                Certainty.NAMED,
                                reserved.getSince(),
                                true));
    }

    private static Grant larger(Grant one, Grant other) {
        Map<String, Long> amounts = new HashMap<>(one.getAmounts());
        other.getAmounts().forEach((name, amount) -> amounts.merge(name, amount, Math::max));
        return new Grant(
                one.getContainer(), one.getResource(), one.getDevice(), one.getSlice(), amounts, one.getPassing());
    }

    private static Holding adopt(@Nullable NodeState node, String name, ObservePod report, Instant now) {
        List<Ask> asks = report.getPod().getDemand().getAsks();
        if (asks.isEmpty() || report.getGrants() != null) {
            return new Holding(
                    name, requireNonNullElse(report.getGrants(), List.of()), Map.of(), Certainty.NAMED, now, true);
        }
        List<Grant> grants = node == null ? List.of() : Adoption.grants(node, asks);
        Certainty certainty = Certainty.COUNTED;
        if (node != null && node.lists()) {
            certainty = grants.isEmpty() ? Certainty.UNKNOWN : Certainty.NAMED;
        }
        return new Holding(name, grants, Map.of(), certainty, now, true);
    }

    static List<SpecificRecord> end(ClusterState state, EndPod command) {
        PodRow row = state.pod(command.getUid());
        if (row == null) {
            return List.of();
        }
        List<SpecificRecord> events = new ArrayList<>(ClaimDecisions.leave(state, row, false));
        events.add(new PodEnded(command.getUid(), command.getReason()));
        return events;
    }
}
