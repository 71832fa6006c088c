package dev.berth.app.differential;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A small cluster and pods for it, drawn from a vocabulary so narrow that constraints often meet. */
final class RandomCluster extends Dice {
    static final List<String> NAMESPACES = List.of("red", "green", "blue");

    private static final String DRIVER = "csi.example.com";
    private final RandomPods pods;

    RandomCluster(long seed) {
        super(seed);
        pods = new RandomPods(random, prefix);
    }

    List<Part> parts() {
        List<Part> parts = new ArrayList<>();
        parts.add(part(
                "storage.k8s.io/v1",
                "CSIDriver",
                metadata(DRIVER),
                "spec",
                map("storageCapacity", random.nextBoolean())));
        parts.add(storageClass("static", "kubernetes.io/no-provisioner"));
        parts.add(storageClass("dynamic", DRIVER));
        for (int i = 0; i < NODES; i++) {
            addNode("n" + i, parts);
        }
        for (int i = 0; i < CLAIMS; i++) {
            addClaim(i, parts);
        }
        for (int i = 0; i < 4; i++) {
            parts.add(new Part(volume("free" + i, "static", null), map("phase", "Available")));
        }
        for (int i = 0; i < 10; i++) {
            Map<String, Object> pod = pods.pod("placed" + i, "other", true);
            parts.add(new Part(pod, chance(10) ? map("phase", "Succeeded") : null, chance(15)));
        }
        return parts;
    }

    Map<String, Object> probe(int number) {
        return pods.pod("probe" + number, "probed", false);
    }

    private void addNode(String name, List<Part> parts) {
        Map<String, Object> labels = map(
                HOST,
                prefix + name,
                ZONE,
                maybe(85, () -> pick("a", "b", "c")),
                "size",
                maybe(70, () -> pick("1", "4", "16", "big")));
        Map<String, Object> resources = map(
                "cpu",
                pick("4", "8"),
                "memory",
                "16Gi",
                "pods",
                pick("3", "110", "110", "110"),
                "nvidia.com/gpu",
                maybe(70, () -> pick("2", "4")));
        Object taints = maybe(
                30,
                () -> List.of(map(
                        "key",
                        pick("t1", "t2"),
                        "value",
                        pick("x", "y"),
                        "effect",
                        pick("NoSchedule", "NoExecute", "PreferNoSchedule"))));
        parts.add(part(
                "v1",
                "Node",
                map("name", prefix + name, "labels", labels),
                "spec",
                map("taints", taints, "unschedulable", chance(8)),
                "status",
                map("capacity", resources, "allocatable", resources)));
        if (chance(60)) {
            Object driver = map("name", DRIVER, "nodeID", name, "allocatable", map("count", random.nextInt(3)));
            parts.add(part("storage.k8s.io/v1", "CSINode", metadata(name), "spec", map("drivers", List.of(driver))));
        }
        if (chance(20)) {
            Object source = map("persistentVolumeName", prefix + "pv" + random.nextInt(CLAIMS));
            parts.add(part(
                    "storage.k8s.io/v1",
                    "VolumeAttachment",
                    metadata(name),
                    "spec",
                    map("attacher", DRIVER, "nodeName", prefix + name, "source", source)));
        }
        if (chance(60)) {
            parts.add(part(
                    "storage.k8s.io/v1",
                    "CSIStorageCapacity",
                    map("name", prefix + name, "namespace", "red"),
                    "storageClassName",
                    prefix + "dynamic",
                    "capacity",
                    pick("1Gi", "10Gi"),
                    "nodeTopology",
                    map("matchLabels", chance(70) ? map(HOST, prefix + name) : map(ZONE, "a"))));
        }
    }

    private Part storageClass(String name, String provisioner) {
        Object topologies = maybe(
                40,
                () -> List.of(map("matchLabelExpressions", List.of(map("key", ZONE, "values", List.of("a", "b"))))));
        return part(
                "storage.k8s.io/v1",
                "StorageClass",
                metadata(name),
                "provisioner",
                provisioner,
                "volumeBindingMode",
                "WaitForFirstConsumer",
                "allowedTopologies",
                topologies);
    }

    /** The first three are bound. The claims live in red, so pods of other namespaces use none. */
    private void addClaim(int number, List<Part> parts) {
        boolean bound = number < 3;
        String name = prefix + "claim" + number;
        String className =
                bound ? "" : pick(prefix + "static", prefix + "static", prefix + "dynamic", prefix + "dynamic", "");
        Object annotations = bound
                ? map("pv.kubernetes.io/bind-completed", "yes")
                : maybe(15, () -> map("volume.kubernetes.io/selected-node", anyNode()));
        Object spec = map(
                "accessModes",
                        List.of(
                                bound && chance(35)
                                        ? "ReadWriteOncePod"
                                        : pick("ReadWriteOnce", "ReadWriteOnce", "ReadWriteMany")),
                "resources", map("requests", map("storage", (1 + number) + "Gi")),
                "storageClassName", className,
                "selector", maybe(15, () -> map("matchLabels", map("fast", "yes"))),
                "volumeName", bound ? prefix + "pv" + number : null);
        parts.add(part(
                "v1",
                "PersistentVolumeClaim",
                map("name", name, "namespace", "red", "annotations", annotations),
                "spec",
                spec));
        if (bound || (className.endsWith("static") && chance(20))) {
            parts.add(new Part(
                    volume("pv" + number, bound ? null : "static", name), map("phase", bound ? "Bound" : "Available")));
        }
    }

    private Map<String, Object> volume(String name, String className, String claim) {
        Object affinity = maybe(
                60,
                () -> map(
                        "required",
                        map(
                                "nodeSelectorTerms",
                                List.of(map(
                                        "matchExpressions",
                                        List.of(
                                                chance(50)
                                                        ? map(
                                                                "key",
                                                                ZONE,
                                                                "operator",
                                                                "In",
                                                                "values",
                                                                List.of(pick("a", "b")))
                                                        : map(
                                                                "key",
                                                                HOST,
                                                                "operator",
                                                                "In",
                                                                "values",
                                                                List.of(anyNode(), anyNode()))))))));
        Object labels =
                map("fast", maybe(50, () -> "yes"), ZONE, maybe(className == null ? 30 : 0, () -> pick("a", "b__c")));
        return part(
                        "v1",
                        "PersistentVolume",
                        map("name", prefix + name, "labels", labels),
                        "spec",
                        map(
                                "capacity",
                                map("storage", (4 + random.nextInt(6)) + "Gi"),
                                "accessModes",
                                chance(70) ? List.of("ReadWriteOnce") : List.of("ReadWriteOnce", "ReadWriteMany"),
                                "storageClassName",
                                className == null ? null : prefix + className,
                                "csi",
                                map("driver", DRIVER, "volumeHandle", name),
                                "claimRef",
                                claim == null ? null : map("namespace", "red", "name", claim),
                                "nodeAffinity",
                                affinity))
                .object();
    }

    private Map<String, Object> metadata(String name) {
        return map("name", name.equals(DRIVER) ? name : prefix + name);
    }

    private static Part part(String apiVersion, String kind, Object metadata, Object... fields) {
        Map<String, Object> object = map(fields);
        object.putAll(map("apiVersion", apiVersion, "kind", kind, "metadata", metadata));
        return new Part(object, null);
    }
}
