package dev.berth.app.differential;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Slices in all four kinds of node selection, with every gated field. A server drops those whose gates are off. */
final class RandomPools extends Dice {
    static final List<String> DRIVERS = List.of("gpu.example.com", "nic.example.com");

    /** A device that some claim could be shown to hold. */
    record Published(String driver, String pool, String name, String node, boolean shareable, boolean drawsCounters) {}

    private final RandomClaims.Gates gates;
    private final boolean mayBeIncomplete;
    private final List<Part> slices = new ArrayList<>();
    private final List<Published> published = new ArrayList<>();

    RandomPools(Random random, String prefix, RandomClaims.Gates gates, boolean mayBeIncomplete) {
        super(random, prefix);
        this.gates = gates;
        this.mayBeIncomplete = mayBeIncomplete;
        for (int node = 0; node < NODES; node++) {
            for (String driver : DRIVERS) {
                if (chance(driver.equals(DRIVERS.get(0)) ? 90 : 40)) {
                    addPool(driver, "rack/n" + node, map("nodeName", prefix + "n" + node));
                }
            }
        }
        if (chance(50)) {
            addPool(DRIVERS.get(1), "everywhere", map("allNodes", true));
        }
        if (chance(50)) {
            addPool(pick(DRIVERS.get(0), DRIVERS.get(1)), "zonal", inZone());
        }
        if (gates != RandomClaims.Gates.OFF && chance(60)) {
            addPool(DRIVERS.get(0), "scattered", map("perDeviceNodeSelection", true));
        }
    }

    List<Part> slices() {
        return slices;
    }

    List<Published> published() {
        return published;
    }

    private Map<String, Object> inZone() {
        return map(
                "nodeSelector",
                map(
                        "nodeSelectorTerms",
                        List.of(map(
                                "matchExpressions",
                                List.of(map(
                                        "key",
                                        ZONE,
                                        "operator",
                                        pick("In", "NotIn"),
                                        "values",
                                        List.of(pick("a", "b"))))))));
    }

    private void addPool(String driver, String pool, Map<String, Object> selection) {
        // For each node, 1.34 counts only the slices that have a device for it.
        boolean scattered = selection.containsKey("perDeviceNodeSelection");
        int count = scattered ? 1 : 1 + random.nextInt(2);
        int promised = count + (mayBeIncomplete && chance(25) ? 1 : 0);
        for (int slice = 0; slice < count; slice++) {
            addSlice(
                    driver,
                    pool,
                    selection,
                    map("name", pool, "generation", 2, "resourceSliceCount", promised),
                    "s" + slice,
                    true);
        }
        if (!scattered && chance(20)) {
            addSlice(
                    driver, pool, selection, map("name", pool, "generation", 1, "resourceSliceCount", 1), "old", false);
        }
    }

    private void addSlice(
            String driver,
            String pool,
            Map<String, Object> selection,
            Map<String, Object> header,
            String tag,
            boolean current) {
        // With the gate on, 1.34 checks the capacity of a slice's first device in place of the one that it takes.
        boolean sharing = gates == RandomClaims.Gates.ALL;
        boolean shareable = (sharing || gates == RandomClaims.Gates.OFF) && chance(35);
        boolean partitioned = !shareable && chance(35);
        Object capacity = map(
                "memory",
                map(
                        "value",
                        pick("16Gi", "40Gi", "80Gi"),
                        "requestPolicy",
                        shareable ? maybe(70, this::policy) : null));
        List<Object> devices = new ArrayList<>();
        for (int index = sharing && shareable ? 1 : 1 + random.nextInt(3); index > 0; index--) {
            String name = tag + "-d" + index;
            Map<String, Object> device = map(
                    "name",
                    name,
                    "capacity",
                    capacity,
                    "allowMultipleAllocations",
                    shareable ? true : null,
                    "attributes",
                    attributes(driver + pool + name, partitioned),
                    "taints",
                    maybe(
                            partitioned ? 0 : 20,
                            () -> List.of(map(
                                    "key", pick("t1", "t2"), "value", "x", "effect", pick("NoSchedule", "NoExecute")))),
                    "consumesCounters",
                    partitioned
                            ? List.of(map(
                                    "counterSet", "set", "counters", map("units", map("value", pick("1", "2", "4")))))
                            : null);
            if (selection.containsKey("perDeviceNodeSelection")) {
                device.putAll(chance(60) ? map("nodeName", anyNode()) : chance(50) ? inZone() : map("allNodes", true));
            }
            if (chance(10)) {
                device.putAll(
                        map("bindingConditions", List.of("Ready"), "bindingFailureConditions", List.of("Failed")));
            }
            devices.add(device);
            if (current) {
                published.add(
                        new Published(driver, pool, name, (String) selection.get("nodeName"), shareable, partitioned));
            }
        }
        Map<String, Object> spec = map(
                "driver",
                driver,
                "pool",
                header,
                "devices",
                devices,
                "sharedCounters",
                partitioned ? List.of(map("name", "set", "counters", map("units", map("value", "4")))) : null);
        spec.putAll(selection);
        slices.add(new Part(
                map(
                        "apiVersion",
                        "resource.k8s.io/v1",
                        "kind",
                        "ResourceSlice",
                        "metadata",
                        map("name", prefix + slices.size()),
                        "spec",
                        spec),
                null));
    }

    private Object attributes(String id, boolean partitioned) {
        return map(
                "part",
                map("bool", partitioned),
                "id",
                map("string", id),
                "model",
                map("string", pick("small", "large")),
                "version",
                map("version", pick("7.5.0", "8.0.0", "9.0.0-rc.1")),
                "example.com/numa",
                maybe(85, () -> chance(90) ? map("int", random.nextInt(2)) : map("string", "0")));
    }

    private Object policy() {
        return chance(50)
                ? map("default", "4Gi", "validValues", List.of("4Gi", "8Gi", "16Gi"))
                : map(
                        "default",
                        "2Gi",
                        "validRange",
                        map("min", "2Gi", "max", maybe(50, () -> "14Gi"), "step", maybe(60, () -> "4Gi")));
    }
}
