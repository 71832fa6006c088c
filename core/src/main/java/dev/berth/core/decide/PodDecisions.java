package dev.berth.core.decide;

import dev.berth.core.Capacities;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Adopted;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Bound;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.Device;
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
import java.util.HashMap;
import java.util.Iterator;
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
            return List.of(); // No pod is ever unbound, so this report is older than what the ledger knows.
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
                .forEach(grant ->
                        both.merge(List.of(grant.getContainer(), grant.getDevice()), grant, PodDecisions::larger));
        List<Grant> grants = List.copyOf(both.values());
        return grants.equals(reserved.getGrants())
                ? new Bound(uid)
                : new Adopted(uid, new Holding(reserved.getNode(), grants, Certainty.NAMED, reserved.getSince(), true));
    }

    private static Grant larger(Grant one, Grant other) {
        Map<String, Long> amounts = new HashMap<>(one.getAmounts());
        other.getAmounts().forEach((name, amount) -> amounts.merge(name, amount, Math::max));
        return new Grant(one.getContainer(), one.getDevice(), amounts);
    }

    private static Holding adopt(@Nullable NodeState node, String name, ObservePod report, Instant now) {
        List<Ask> asks = report.getPod().getDemand().getAsks();
        if (asks.isEmpty()) {
            return new Holding(name, List.of(), Certainty.NAMED, now, true);
        }
        if (report.getGrants() != null) {
            return new Holding(name, report.getGrants(), Certainty.NAMED, now, true);
        }
        if (node != null && node.lists()) {
            return new Holding(name, List.of(), Certainty.UNKNOWN, now, true);
        }
        return new Holding(name, idleUnits(node, asks), Certainty.COUNTED, now, true);
    }

    /** A pod that finds too few idle units is still charged in full, through the node's resource count. */
    private static List<Grant> idleUnits(@Nullable NodeState node, List<Ask> asks) {
        List<Grant> grants = new ArrayList<>();
        Iterator<DeviceState> idle = (node == null ? Stream.<DeviceState>empty() : node.devices().values().stream())
                .filter(unit -> unit.used(Capacities.SLOTS) == 0)
                .iterator();
        for (Ask ask : asks) {
            for (int i = 0; i < ask.getCount() && idle.hasNext(); i++) {
                Device unit = idle.next().device();
                grants.add(new Grant(ask.getContainer(), unit.getId(), unit.getCapacity()));
            }
        }
        return grants;
    }

    static List<SpecificRecord> end(ClusterState state, EndPod command) {
        return state.pod(command.getUid()) == null
                ? List.of()
                : List.of(new PodEnded(command.getUid(), command.getReason()));
    }
}
