package dev.berth.app.bench;

import dev.berth.app.rig.ControlPlane;
import dev.berth.kube.UntypedKind;
import dev.berth.kube.gang.GangRef;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Hosts, their switches as HyperNodes, and gangs, on a control plane. */
record Network(ControlPlane plane, List<NetworkTrace.Host> hosts) {
    static final int GPUS_PER_HOST = 8;

    void addNodes() {
        plane.createAll(hosts.stream()
                .map(host -> new MockNode(host.name(), Plugin.STOCK)
                        .cards(GPUS_PER_HOST, 81920)
                        .build())
                .toList());
    }

    /** Returns how many. */
    int addSwitches() {
        List<HasMetadata> all = new ArrayList<>();
        for (int tier = 0; tier < NetworkTrace.TIERS.size(); tier++) {
            int level = tier;
            Map<String, Set<String>> members = hosts.stream()
                    .collect(Collectors.groupingBy(
                            host -> host.switches().get(level),
                            Collectors.mapping(
                                    host -> level == 0
                                            ? host.name()
                                            : host.switches().get(level - 1),
                                    Collectors.toSet())));
            members.forEach((name, beneath) -> all.add(object(
                    UntypedKind.HYPER_NODE,
                    "HyperNode",
                    name,
                    Map.of(
                            "tier",
                            level + 1,
                            "members",
                            beneath.stream()
                                    .map(member -> Map.of(
                                            "type",
                                            level == 0 ? "Node" : "HyperNode",
                                            "selector",
                                            Map.of("exactMatch", Map.of("name", member))))
                                    .toList()))));
        }
        plane.createAll(all);
        return all.size();
    }

    void setStatus(String hyperNode, String condition, boolean holds) {
        plane.merge(
                object(UntypedKind.HYPER_NODE, "HyperNode", hyperNode, Map.of()),
                "status",
                "{\"status\": {\"conditions\": [{\"type\": \"" + condition + "\", \"status\": \""
                        + (holds ? "True" : "False") + "\"}]}}");
    }

    void addGroup(String name, int size) {
        plane.createAll(List.of(object(UntypedKind.VOLCANO_GROUP, "PodGroup", name, Map.of("minMember", size))));
    }

    /** Each takes a whole host. */
    List<Pod> addMembers(String gang, int size) {
        List<Pod> pods = IntStream.range(0, size)
                .mapToObj(rank -> new MockPod("default", gang + "-" + rank)
                        .gpus(GPUS_PER_HOST)
                        .metadata(metadata -> metadata.addToAnnotations(GangRef.VOLCANO_ANNOTATION, gang))
                        .build())
                .toList();
        plane.createAll(pods);
        return pods;
    }

    private static HasMetadata object(UntypedKind kind, String kindName, String name, Map<String, Object> spec) {
        GenericKubernetesResource object = new GenericKubernetesResource();
        object.setApiVersion(kind.group() + "/" + kind.versions().get(0));
        object.setKind(kindName);
        object.setMetadata(new ObjectMetaBuilder()
                .withName(name)
                .withNamespace(kind.isNamespaced() ? "default" : null)
                .build());
        object.setAdditionalProperty("spec", spec);
        return object;
    }
}
