package dev.berth.app.differential;

import dev.berth.app.rig.ControlPlane;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A small cluster with pools, claims that hold some of their devices, and pods with claims of their own. It steers clear
 * of where kube-scheduler 1.34 departs from its API's description; docs/dra.md lists those.
 */
final class RandomClaims extends Dice {
    enum Gates {
        OFF,

        /** All but consumable capacity, so that requests can be for several devices. */
        PARTITIONS,
        ALL;

        String[] flags() {
            return this == OFF
                    ? new String[0]
                    : new String[] {
                        this == ALL
                                ? ControlPlane.DRA_GATES
                                : ControlPlane.DRA_GATES.replace("Capacity=true", "Capacity=false")
                    };
        }
    }

    private final Gates gates;

    /** kube-scheduler gives up on all nodes if one has an incomplete pool and a request is for all devices. */
    private final boolean hasIncompletePools = chance(40);

    private final List<Part> parts = new ArrayList<>();
    private final List<String> heldClaims = new ArrayList<>();

    RandomClaims(long seed, Gates gates) {
        super(seed);
        this.gates = gates;
    }

    Differential.Case draw() {
        Map<String, Object> resources = map("cpu", "8", "pods", "110");
        for (int node = 0; node < NODES; node++) {
            parts.add(new Part(
                    map(
                            "apiVersion",
                            "v1",
                            "kind",
                            "Node",
                            "metadata",
                            map("name", prefix + "n" + node, "labels", map(ZONE, maybe(85, () -> pick("a", "b")))),
                            "status",
                            map("capacity", resources, "allocatable", resources)),
                    null));
        }
        addClass("any", null);
        addClass("gpu", "device.driver == 'gpu.example.com'");
        addClass("nic", "device.driver == 'nic.example.com'");
        RandomPools pools = new RandomPools(random, prefix, gates, hasIncompletePools);
        parts.addAll(pools.slices());
        pools.published().stream().filter(device -> chance(25)).forEach(this::hold);
        List<Map<String, Object>> probes = IntStream.range(0, Differential.PROBES_PER_CLUSTER)
                .mapToObj(this::probe)
                .toList();
        return new Differential.Case(parts, probes);
    }

    private void addClass(String name, String expression) {
        parts.add(new Part(
                object(
                        "DeviceClass",
                        prefix + name,
                        map("selectors", expression == null ? null : List.of(cel(expression)))),
                null));
    }

    private void hold(RandomPools.Published device) {
        String name = prefix + "held" + parts.size();
        boolean admin = chance(15);
        Map<String, Object> result = map(
                "request",
                "r",
                "driver",
                device.driver(),
                "pool",
                device.pool(),
                "device",
                device.name(),
                "adminAccess",
                admin ? true : null);
        if (device.shareable() && chance(85)) {
            result.putAll(map(
                    "shareID",
                    new UUID(random.nextLong(), random.nextLong()).toString(),
                    "consumedCapacity",
                    map("memory", pick("4Gi", "12Gi", "16Gi"))));
        }
        Object reach = device.node() == null
                ? null
                : map(
                        "nodeSelectorTerms",
                        List.of(map(
                                "matchFields",
                                List.of(map(
                                        "key", "metadata.name", "operator", "In", "values", List.of(device.node()))))));
        Object spec = map(
                "devices",
                map(
                        "requests",
                        List.of(map(
                                "name",
                                "r",
                                "exactly",
                                map("deviceClassName", prefix + "any", "adminAccess", admin ? true : null)))));
        parts.add(new Part(
                object("ResourceClaim", name, spec),
                map("allocation", map("devices", map("results", List.of(result)), "nodeSelector", reach))));

        heldClaims.add(name);
    }

    private Map<String, Object> probe(int number) {
        List<Object> claims = new ArrayList<>();
        for (int left = chance(25) ? 2 : 1; left > 0; left--) {
            String name = prefix + "claim" + number + "-" + left;
            Object spec = map("devices", claim(left == 1));
            // With two templates in a pod, the 1.34 controller now and then flips the pod's status between them for
            // ever.
            boolean template = left == 1 && chance(60);
            parts.add(new Part(
                    template
                            ? object("ResourceClaimTemplate", name, map("spec", spec))
                            : object("ResourceClaim", name, spec),
                    null));
            claims.add(map("name", "c" + left, template ? "resourceClaimTemplateName" : "resourceClaimName", name));
        }
        if (chance(10) && !heldClaims.isEmpty()) {
            claims.add(map("name", "held", "resourceClaimName", heldClaims.get(random.nextInt(heldClaims.size()))));
        }
        return map(
                "apiVersion",
                "v1",
                "kind",
                "Pod",
                "metadata",
                map("name", prefix + "probe" + number, "namespace", "default"),
                "spec",
                map(
                        "schedulerName",
                        "probed",
                        "resourceClaims",
                        claims,
                        "containers",
                        List.of(map("name", "c", "image", "i"))));
    }

    private Map<String, Object> claim(boolean last) {
        boolean constrained = chance(30);
        List<Object> requests = new ArrayList<>();
        int count = 1 + random.nextInt(constrained ? 3 : 2);
        boolean admin = last && gates == Gates.OFF && chance(15);
        for (int i = 0; i < count; i++) {
            if (!admin && chance(25)) {
                requests.add(map(
                        "name",
                        "r" + i,
                        "firstAvailable",
                        Stream.of("x", "y")
                                .map(name -> {
                                    Map<String, Object> way = way(constrained, false);
                                    way.put("name", name);
                                    return way;
                                })
                                .toList()));
                continue;
            }
            Map<String, Object> way = way(constrained, !constrained);
            way.putAll(map("adminAccess", admin ? true : null));
            if (count == 1 && chance(8)) {
                way.put("selectors", List.of(cel("device.attributes['example.com'].absent == 1")));
            }
            requests.add(map("name", "r" + i, "exactly", way));
        }
        Map<String, Object> constraint = gates == Gates.ALL && chance(30)
                ? map("distinctAttribute", "gpu.example.com/id")
                : map("matchAttribute", pick("example.com/numa", "example.com/numa", "gpu.example.com/model"));
        constraint.putAll(map("requests", count > 2 && chance(50) ? List.of("r0", "r2") : null));
        return map("requests", requests, "constraints", constrained ? List.of(constraint) : null);
    }

    private Map<String, Object> way(boolean constrained, boolean mayTakeAll) {
        List<Object> selectors = new ArrayList<>(chance(50) ? List.of(cel(expression())) : List.of());
        // 1.34 goes on charging the counters of a partition that a constraint or a taint has made it pass over.
        if (constrained && gates != Gates.OFF) {
            selectors.add(cel("!device.attributes[device.driver].part"));
        }
        boolean single = gates == Gates.ALL;
        boolean all = mayTakeAll && !single && !hasIncompletePools && chance(20);
        return map(
                "deviceClassName",
                prefix + pick("any", "gpu", "gpu", "gpu", "nic"),
                "allocationMode",
                all ? "All" : null,
                "count",
                all || single ? null : pick(1, 1, 2, 3),
                "selectors",
                selectors,
                "tolerations",
                maybe(
                        30,
                        () -> List.of(
                                chance(50)
                                        ? map("operator", "Exists")
                                        : map(
                                                "key",
                                                "t1",
                                                "value",
                                                pick("x", "y"),
                                                "effect",
                                                maybe(50, () -> "NoSchedule")))),
                "capacity",
                maybe(
                        50,
                        () -> map(
                                "requests",
                                map(chance(95) ? "memory" : "absent", pick("1Gi", "5Gi", "15Gi", "30Gi")))));
    }

    private String expression() {
        String own = "device.attributes[device.driver]";
        return pick(
                own + ".model == '" + pick("small", "large") + "'",
                own + ".version.isGreaterThan(semver('" + pick("7.5.0", "9.0.0-alpha") + "'))",
                own + ".id.endsWith('d1') || " + own + ".version.major() == 8",
                "device.capacity[device.driver].memory.compareTo(quantity('" + pick("40Gi", "20G") + "')) >= 0",
                "device.attributes['example.com'].?numa.orValue(1) == 1",
                "'example.com' in device.attributes",
                "has(device.attributes['gpu.example.com'].model) && device.attributes['gpu.example.com'].model.matches('^l')");
    }

    private static Object cel(String expression) {
        return map("cel", map("expression", expression));
    }

    private static Map<String, Object> object(String kind, String name, Object spec) {
        return map(
                "apiVersion",
                "resource.k8s.io/v1",
                "kind",
                kind,
                "metadata",
                map("name", name, "namespace", kind.equals("DeviceClass") ? null : "default"),
                "spec",
                spec);
    }
}
