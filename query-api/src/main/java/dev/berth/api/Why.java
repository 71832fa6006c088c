package dev.berth.api;

import dev.berth.api.ListRequest.Match;
import dev.berth.api.ListRequest.Position;
import dev.berth.core.place.Cause;
import dev.berth.core.place.Checks;
import dev.berth.core.place.Explanation;
import dev.berth.core.place.Shape;
import dev.berth.core.place.Verdict;
import dev.berth.core.plan.Planner;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.ledger.client.FollowedCluster;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import io.javalin.http.HttpStatus;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.function.Supplier;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/**
 * Why one pod waits, node by node. It runs the scheduler's own checks on committed state.
 *
 * @param state waiting, placeable, reserved or bound
 * @param reason with {@code message}, as in the pod's condition
 */
public record Why(
        String cluster,
        String namespace,
        String pod,
        String state,
        @Nullable String reason,
        String message,
        @Nullable NodeVerdict nearestMiss,
        List<NodeVerdict> items,
        @Nullable String next) {
    /** What one node says. {@code wanted} and {@code available} are the numbers of a shortage, and otherwise null. */
    public record NodeVerdict(
            String node,
            String cause,
            String detail,
            @Nullable Long wanted,
            @Nullable Long available) {
        static NodeVerdict of(NodeState node, Verdict verdict) {
            if (!(verdict instanceof Cause cause)) {
                return new NodeVerdict(node.name(), "FITS", "fits", null, null);
            }
            boolean shortage = cause.wanted() > 0;
            return new NodeVerdict(
                    node.name(),
                    cause.kind().name(),
                    cause.phrase(),
                    shortage ? cause.wanted() : null,
                    shortage ? cause.available() : null);
        }
    }

    private record Found(FollowedCluster cluster, PodRow row) {}

    /** What is returned may be called once the clusters are no longer locked. */
    static Supplier<Why> of(NavigableMap<String, FollowedCluster> clusters, Map<String, List<String>> parameters) {
        ListRequest request = new ListRequest(parameters, "cluster", "namespace", "pod", "node");
        Found found = find(clusters, request);
        PodFacts pod = found.row().getPod();
        Holding holding = found.row().getHolding();
        if (holding != null) {
            String status = holding.getBound() ? "bound" : "reserved";
            String message = holding.getBound()
                    ? "The pod is bound to " + holding.getNode() + "."
                    : "The pod has room on " + holding.getNode()
                            + ", and waits for its volumes, its devices or its turn at the device plugin.";
            return () -> new Why(
                    found.cluster().name(),
                    pod.getNamespace(),
                    pod.getName(),
                    status,
                    null,
                    message,
                    null,
                    List.of(),
                    null);
        }
        if (!isPlanned(found.row())) {
            Why why = ofWaiting(found, found.cluster().state(), request);
            return () -> why;
        }
        // Planning changes a state while it thinks, and a copy takes too long to hold the ledger's follower up for.
        List<SpecificRecord> rows = found.cluster().state().rows();
        return () -> ofWaiting(found, ClusterState.of(rows), request);
    }

    private static boolean isPlanned(PodRow row) {
        return row.getPod().getMember() != null || row.getPromise() != null;
    }

    private static Why ofWaiting(Found found, ClusterState state, ListRequest request) {
        PodFacts pod = found.row().getPod();
        Shape shape = Shape.of(state, pod);
        Explanation explanation = isPlanned(found.row())
                ? planFor(state, pod)
                : new Planner(state).place(pod, shape).explanation();
        if (found.row().getPromise() != null) {
            state.put(new PodRow(pod, found.row().getAttempt(), null, null));
        }
        Checks checks = new Checks(state, shape);
        Map<NodeState, Verdict> verdicts = new LinkedHashMap<>();
        state.nodes().values().stream()
                .filter(node -> node.facts() != null)
                .forEach(node -> verdicts.put(node, checks.search(node)));
        Page<NodeVerdict> page = request.page(verdicts.entrySet().stream()
                .filter(each -> each.getKey().name().compareTo(request.after().node()) > 0
                        && request.accepts("node", each.getKey().name()))
                .map(each -> new Match<>(
                        new Position("", each.getKey().name(), ""),
                        () -> NodeVerdict.of(each.getKey(), each.getValue()))));
        if (explanation == null) {
            String message = "The pod fits, and is placed as soon as a scheduler runs on a reconciled ledger.";
            return new Why(
                    found.cluster().name(),
                    pod.getNamespace(),
                    pod.getName(),
                    "placeable",
                    null,
                    message,
                    null,
                    page.items(),
                    page.next());
        }
        NodeVerdict nearest = verdicts.entrySet().stream()
                .filter(each -> explanation.obstacles().isEmpty() && each.getValue() instanceof Cause)
                .max(Comparator.comparing(each -> (Cause) each.getValue(), Cause.NEARNESS))
                .map(each -> NodeVerdict.of(each.getKey(), each.getValue()))
                .orElse(null);
        return new Why(
                found.cluster().name(),
                pod.getNamespace(),
                pod.getName(),
                "waiting",
                explanation.reason(),
                explanation.message(),
                nearest,
                page.items(),
                page.next());
    }

    private static @Nullable Explanation planFor(ClusterState state, PodFacts pod) {
        List<PodFacts> unit = pod.getMember() == null
                ? List.of(pod)
                : state.membersOf(pod.getMember().getGang()).stream()
                        .filter(row -> row.getHolding() == null)
                        .map(PodRow::getPod)
                        .toList();
        return new Planner(state).place(unit).explanation();
    }

    private static Found find(NavigableMap<String, FollowedCluster> clusters, ListRequest request) {
        String namespace = request.get("namespace");
        String name = request.get("pod");
        if (namespace == null || name == null) {
            throw Problem.badRequest("namespace and pod: both are required");
        }
        List<Found> found = Queries.only(clusters, Queries.clusterNamed(clusters, request), "")
                .flatMap(cluster -> cluster.state().pods().stream()
                        .filter(row -> row.getPod().getName().equals(name)
                                && row.getPod().getNamespace().equals(namespace))
                        .limit(1)
                        .map(row -> new Found(cluster, row)))
                .toList();
        if (found.isEmpty()) {
            throw new Problem(
                    HttpStatus.NOT_FOUND,
                    "pod: the ledger has no " + namespace + "/" + name
                            + ". It may be gone, finished, gated, or waiting for another scheduler");
        }
        if (found.size() > 1) {
            throw Problem.badRequest("cluster: needed, as several clusters have this pod");
        }
        return found.get(0);
    }
}
