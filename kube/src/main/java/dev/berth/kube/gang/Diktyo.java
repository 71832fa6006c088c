package dev.berth.kube.gang;

import dev.berth.core.state.Fixtures;
import dev.berth.kube.Catalog;
import dev.berth.kube.Untyped;
import dev.berth.kube.UntypedKind;
import dev.berth.schemas.AppFacts;
import dev.berth.schemas.Dependency;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.NetworkCostFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import tools.jackson.databind.JsonNode;

/** Reads AppGroups, and the costs in one NetworkTopology of each namespace. */
public final class Diktyo {
    private Diktyo() {}

    public static List<Fixture> appGroups(Catalog catalog) {
        return catalog.list(UntypedKind.APP_GROUP).stream()
                .map(group -> new Fixture(
                        Fixtures.appKey(
                                group.getMetadata().getNamespace(),
                                group.getMetadata().getName()),
                        dependencies(Untyped.of(group))))
                .toList();
    }

    /** Takes {@link Policies#networkCosts}. */
    public static List<Fixture> costs(Catalog catalog, String chosen) {
        String[] names = chosen.split("/", 2);
        return catalog.list(UntypedKind.NETWORK_TOPOLOGY).stream()
                .filter(topology -> topology.getMetadata().getName().equals(names[0]))
                .flatMap(topology -> Untyped.of(topology)
                        .at("/spec/weights")
                        .valueStream()
                        .filter(weights -> weights.path("name").asString("").equals(names[1]))
                        .limit(1)
                        .map(weights -> new Fixture(
                                Fixtures.costsKey(topology.getMetadata().getNamespace()),
                                new NetworkCostFacts(table(weights, "zone"), table(weights, "region")))))
                .toList();
    }

    private static AppFacts dependencies(JsonNode group) {
        Map<String, List<Dependency>> byWorkload = new TreeMap<>();
        for (JsonNode workload : group.at("/spec/workloads")) {
            workload.path("dependencies")
                    .forEach(dependency -> byWorkload
                            .computeIfAbsent(selector(workload), unused -> new ArrayList<>())
                            .add(new Dependency(
                                    selector(dependency),
                                    dependency.path("maxNetworkCost").asLong(0))));
        }
        return new AppFacts(byWorkload);
    }

    private static String selector(JsonNode entry) {
        return entry.at("/workload/selector").asString("");
    }

    private static Map<String, Map<String, Long>> table(JsonNode weights, String key) {
        Map<String, Map<String, Long>> table = new TreeMap<>();
        weights.path("topologyList")
                .valueStream()
                .filter(list -> list.path("topologyKey").asString("").equals("topology.kubernetes.io/" + key))
                .flatMap(list -> list.path("originList").valueStream())
                .forEach(origin -> origin.path("costList")
                        .forEach(cost -> table.computeIfAbsent(
                                        origin.path("origin").asString(""), unused -> new TreeMap<>())
                                .put(
                                        cost.path("destination").asString(""),
                                        Math.max(
                                                0,
                                                Math.min(
                                                        Integer.MAX_VALUE,
                                                        cost.path("networkCost").asLong(0))))));
        return table;
    }
}
