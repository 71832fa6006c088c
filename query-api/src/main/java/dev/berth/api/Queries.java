package dev.berth.api;

import dev.berth.api.ListRequest.Match;
import dev.berth.api.ListRequest.Position;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Faults;
import dev.berth.core.state.NodeState;
import dev.berth.ledger.client.FollowedCluster;
import io.javalin.http.HttpStatus;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The lists under {@code /api/v1}. Each walks the sorted state from where its last page ended. */
final class Queries {
    private Queries() {}

    static Page<ClusterItem> clusters(
            NavigableMap<String, FollowedCluster> clusters, Map<String, List<String>> parameters) {
        ListRequest request = new ListRequest(parameters);
        return request.page(clusters.tailMap(request.after().cluster(), false).values().stream()
                .map(cluster -> new Match<>(new Position(cluster.name(), "", ""), () -> ClusterItem.of(cluster))));
    }

    static Page<DeviceItem> devices(
            NavigableMap<String, FollowedCluster> clusters, Map<String, List<String>> parameters) {
        ListRequest request = new ListRequest(parameters, "cluster", "node");
        return walk(
                clusters, request, (state, node) -> node.devices(), device -> !device.isDuplicate(), DeviceItem::of);
    }

    static Page<AllocationItem> allocations(
            NavigableMap<String, FollowedCluster> clusters, Map<String, List<String>> parameters) {
        ListRequest request = new ListRequest(parameters, "cluster", "node", "namespace", "device");
        String device = request.get("device");
        return walk(
                clusters,
                request,
                Holder::on,
                holder -> request.accepts("namespace", holder.namespace()) && (device == null || holder.holds(device)),
                (cluster, state, holder) -> AllocationItem.of(cluster, holder));
    }

    static Page<FaultItem> faults(
            NavigableMap<String, FollowedCluster> clusters, Map<String, List<String>> parameters) {
        ListRequest request = new ListRequest(parameters, "cluster", "node");
        return sorted(
                clusters,
                request,
                cluster -> Faults.in(cluster.state()).stream()
                        .filter(fault -> request.accepts("node", fault.node()))
                        .map(fault -> new Match<>(
                                new Position(
                                        cluster.name(),
                                        fault.node(),
                                        fault.subject() + " " + fault.name() + " " + fault.source()),
                                () -> FaultItem.of(cluster.name(), fault))));
    }

    static Page<SwitchItem> switches(
            NavigableMap<String, FollowedCluster> clusters, Map<String, List<String>> parameters) {
        ListRequest request = new ListRequest(parameters, "cluster", "node");
        String node = request.get("node");
        return sorted(
                clusters,
                request,
                cluster -> cluster.state().fabric().switches().stream()
                        .filter(each -> node == null
                                || each.nodes().contains(cluster.state().node(node)))
                        .map(each -> new Match<>(
                                new Position(cluster.name(), "", each.facts().getName()),
                                () -> SwitchItem.of(cluster.name(), each))));
    }

    /** For lists that are short, and that the state does not keep in order. */
    private static <T> Page<T> sorted(
            NavigableMap<String, FollowedCluster> clusters,
            ListRequest request,
            Function<FollowedCluster, Stream<Match<T>>> matches) {
        return request.page(
                only(clusters, clusterNamed(clusters, request), request.after().cluster())
                        .flatMap(matches)
                        .filter(match -> Position.ORDER.compare(match.position(), request.after()) > 0)
                        .sorted(Comparator.comparing(Match::position, Position.ORDER)));
    }

    private interface Itemizer<V, T> {
        T of(String cluster, ClusterState state, V value);
    }

    private static <V, T> Page<T> walk(
            NavigableMap<String, FollowedCluster> clusters,
            ListRequest request,
            BiFunction<ClusterState, NodeState, NavigableMap<String, V>> entriesOf,
            Predicate<V> wanted,
            Itemizer<V, T> itemizer) {
        String named = clusterNamed(clusters, request);
        Position after = request.after();
        return request.page(only(clusters, named, after.cluster()).flatMap(cluster -> {
            boolean resumed = cluster.name().equals(after.cluster());
            return only(cluster.state().nodes(), request.get("node"), resumed ? after.node() : "")
                    .flatMap(node -> entriesOf
                            .apply(cluster.state(), node)
                            .tailMap(resumed && node.name().equals(after.node()) ? after.key() : "", false)
                            .entrySet()
                            .stream()
                            .filter(entry -> wanted.test(entry.getValue()))
                            .map(entry -> new Match<>(
                                    new Position(cluster.name(), node.name(), entry.getKey()),
                                    () -> itemizer.of(cluster.name(), cluster.state(), entry.getValue()))));
        }));
    }

    /** Null if the request names none. */
    static @Nullable String clusterNamed(Map<String, FollowedCluster> clusters, ListRequest request) {
        String named = request.get("cluster");
        if (named != null && !clusters.containsKey(named)) {
            throw new Problem(HttpStatus.NOT_FOUND, "cluster: the ledger has none named \"" + named + "\"");
        }
        return named;
    }

    /** The values from a key on, or just the one named. */
    static <V> Stream<V> only(NavigableMap<String, V> map, @Nullable String named, String from) {
        NavigableMap<String, V> rest = map.tailMap(from, true);
        return named == null ? rest.values().stream() : Stream.ofNullable(rest.get(named));
    }
}
