package dev.berth.app.differential;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Pods with any mix of hard constraints. */
final class RandomPods extends Dice {
    RandomPods(Random random, String prefix) {
        super(random, prefix);
    }

    Map<String, Object> pod(String name, String scheduler, boolean placed) {
        String namespace = pick("red", "red", "green", "blue");
        Map<String, Object> affinity = map(
                "nodeAffinity",
                        maybe(placed ? 0 : 25, () -> required(map("nodeSelectorTerms", some(2, this::nodeTerm)))),
                "podAffinity", maybe(placed ? 0 : 20, () -> required(some(2, this::podTerm))),
                "podAntiAffinity", maybe(20, () -> required(some(2, this::podTerm))));
        Map<String, Object> spec = map(
                "schedulerName",
                scheduler,
                "nodeName",
                placed ? anyNode() : null,
                "containers",
                IntStream.range(0, 1 + random.nextInt(2))
                        .mapToObj(i -> container("c" + i, null))
                        .toList(),
                "initContainers",
                maybe(
                        25,
                        () -> IntStream.range(0, 2)
                                .mapToObj(i -> container("i" + i, maybe(50, () -> "Always")))
                                .toList()),
                "resources",
                maybe(8, () -> map("requests", map("cpu", pick("4", "6")))),
                "runtimeClassName",
                maybe(10, () -> "heavy"),
                "nodeSelector",
                maybe(placed ? 0 : 10, () -> map(ZONE, pick("a", "b"))),
                "tolerations",
                maybe(50, () -> some(2, this::toleration)),
                "affinity",
                affinity,
                "topologySpreadConstraints",
                maybe(
                        placed ? 0 : 30,
                        () -> Stream.of(ZONE, HOST)
                                .filter(key -> chance(65))
                                .map(this::spread)
                                .toList()),
                "volumes",
                volumes(namespace, placed));
        Object labels = map("app", maybe(90, () -> pick("web", "db")), "tier", maybe(50, () -> pick("1", "2")));
        return map(
                "apiVersion",
                "v1",
                "kind",
                "Pod",
                "metadata",
                map("name", prefix + name, "namespace", namespace, "labels", labels),
                "spec",
                spec);
    }

    private List<Object> volumes(String namespace, boolean placed) {
        List<Object> volumes = new ArrayList<>();
        if (namespace.equals("red") && chance(45)) {
            random.ints(1 + random.nextInt(2), 0, placed ? 3 : CLAIMS + 1)
                    .distinct()
                    .forEach(claim -> volumes.add(map(
                            "name", "v" + claim, "persistentVolumeClaim", map("claimName", prefix + "claim" + claim))));
        }
        if (chance(12)) {
            volumes.add(map(
                    "name",
                    "disk",
                    "iscsi",
                    map(
                            "targetPortal",
                            "127.0.0.1",
                            "lun",
                            0,
                            "iqn",
                            "iqn.2027-01.example.com:" + pick("x", "y"),
                            "readOnly",
                            chance(50))));
        }
        return volumes;
    }

    private Map<String, Object> container(String name, Object restartPolicy) {
        Object gpus = maybe(20, () -> pick("1", "2"));
        Object port = maybe(
                12,
                () -> List.of(map(
                        "containerPort",
                        80,
                        "hostPort",
                        name.startsWith("i") ? 8000 + name.charAt(1) - '0' : name.equals("c0") ? 8000 : 8001,
                        "protocol",
                        pick("TCP", "TCP", "UDP"),
                        "hostIP",
                        pick("", "0.0.0.0", "127.0.0.1", "127.0.0.2"))));
        return map(
                "name",
                name,
                "image",
                "workload",
                "restartPolicy",
                restartPolicy,
                "ports",
                port,
                "resources",
                map("requests", map("cpu", pick("0", "100m", "500m", "1")), "limits", map("nvidia.com/gpu", gpus)));
    }

    private Object nodeTerm() {
        if (chance(15)) {
            return map(
                    "matchFields",
                    List.of(map(
                            "key", "metadata.name", "operator", pick("In", "NotIn"), "values", List.of(anyNode()))));
        }
        return map(
                "matchExpressions",
                chance(5)
                        ? List.of()
                        : some(
                                2,
                                () -> chance(30)
                                        ? map(
                                                "key",
                                                "size",
                                                "operator",
                                                pick("Gt", "Lt"),
                                                "values",
                                                List.of(pick("1", "4", "8")))
                                        : expression(ZONE, "a", "b", "c")));
    }

    private Object podTerm() {
        return map(
                "labelSelector", labelSelector(),
                "topologyKey", pick(HOST, HOST, ZONE),
                "namespaces", maybe(25, () -> List.of(pick("red", "green"))),
                "namespaceSelector",
                        maybe(25, () -> chance(40) ? map() : map("matchLabels", map("warm", pick("yes", "no")))));
    }

    private Object spread(String key) {
        Object selector = labelSelector();
        boolean hard = chance(85);
        return map(
                "topologyKey",
                key,
                "maxSkew",
                pick(1, 1, 2),
                "whenUnsatisfiable",
                hard ? "DoNotSchedule" : "ScheduleAnyway",
                "minDomains",
                maybe(hard ? 25 : 0, () -> pick(2, 4, 8)),
                "labelSelector",
                selector,
                "matchLabelKeys",
                maybe(selector == null ? 0 : 20, () -> List.of("tier")),
                "nodeAffinityPolicy",
                maybe(30, () -> pick("Honor", "Ignore")),
                "nodeTaintsPolicy",
                maybe(30, () -> pick("Honor", "Ignore")));
    }

    private Object labelSelector() {
        int roll = random.nextInt(100);
        if (roll < 10) {
            return roll < 4 ? null : map();
        }
        return roll < 65
                ? map("matchLabels", map("app", pick("web", "db")))
                : map("matchExpressions", List.of(expression("app", "web", "db")));
    }

    private Object toleration() {
        if (chance(50)) {
            return map(
                    "key",
                    pick("t1", "t2"),
                    "value",
                    pick("x", "y"),
                    "effect",
                    maybe(50, () -> pick("NoSchedule", "NoExecute")));
        }
        return map(
                "operator",
                "Exists",
                "key",
                maybe(60, () -> pick("t1", "node.kubernetes.io/unschedulable")),
                "effect",
                maybe(30, () -> "NoSchedule"));
    }

    private Object expression(String key, String... values) {
        String operator = pick("In", "In", "NotIn", "Exists", "DoesNotExist");
        return map(
                "key",
                key,
                "operator",
                operator,
                "values",
                operator.endsWith("In") ? List.of(pick(values), pick(values)) : null);
    }

    private static Object required(Object terms) {
        return map("requiredDuringSchedulingIgnoredDuringExecution", terms);
    }
}
