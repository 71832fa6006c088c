package dev.berth.kube.hami;

import dev.berth.core.Attributes;
import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.kube.Pods;
import dev.berth.kube.Quantities;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Comparison;
import dev.berth.schemas.DeviceChoice;
import dev.berth.schemas.Packing;
import dev.berth.schemas.Rule;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads what a pod asks of one vendor's cards. A bare count asks for whole cards, so it serves count-only nodes too. */
public final class HamiRequests {
    public static final String GPU = "nvidia.com/gpu";
    public static final String MEMORY = "nvidia.com/gpumem";
    public static final String MEMORY_PERCENT = "nvidia.com/gpumem-percentage";
    public static final String CORES = "nvidia.com/gpucores";

    /** One tebibyte, which is what {@code 1Mi} would mean. From here on, a unit was surely written by mistake. */
    private static final long MEMORY_MIB_LIMIT = 1L << 20;

    private static final List<String> MODES = List.of("hami-core", "mig", "mps");

    private HamiRequests() {}

    /** Null for a container without these cards. A faulty request has an ask too: it may be running, and hold cards. */
    public static @Nullable Ask ask(Pod pod, int position, Vendor vendor) {
        Container container = Pods.containers(pod).get(position);
        Vendor.Resources names = vendor.resources();
        long count = amount(container, names.count());
        if (count == 0) {
            return null;
        }
        long cores = quantity(container, names.cores()) == null
                ? vendor.defaults().cores()
                : amount(container, names.cores());
        Map<String, Long> amounts = new HashMap<>(
                Map.of(Capacities.SLOTS, 1L, Capacities.CORES, Math.min(cores, Capacities.CORES_PER_CARD)));
        Map<String, Integer> percents = Map.of();
        long memory = memoryMiB(pod, container, vendor);
        if (memory > 0) {
            amounts.put(Capacities.MEMORY_MIB, memory);
        }
        // A request that names no memory has HAMi's default where cards are shared, and all of a card where they are
        // not.
        if (memory == 0 || amount(container, names.memory()) == 0) {
            long percent = amount(container, names.percent());
            percents = Map.of(Capacities.MEMORY_MIB, percent == 0 || percent > 100 ? 100 : (int) percent);
        }
        return new Ask(
                position,
                names.count(),
                (int) Math.min(count, Limits.DEVICES_PER_POD),
                amounts,
                percents,
                isPassing(pod, position),
                choice(pod, vendor, count));
    }

    /** Why the container's request can never be served, if it cannot. */
    public static @Nullable String problem(Pod pod, Container container, Vendor vendor) {
        Vendor.Resources names = vendor.resources();
        long factor = vendor.defaults().memoryFactor();
        if (amount(container, names.memory()) >= MEMORY_MIB_LIMIT / factor) {
            String unit = factor == 1 ? "MiB" : "units of " + factor + " MiB";
            return "asks for " + names.memory() + ": " + quantity(container, names.memory())
                    + ", but that is a plain number of " + unit + " (write " + Math.max(1, 4096 / factor)
                    + " for 4 GiB)";
        }
        if (amount(container, names.percent()) > 100) {
            return "asks for " + names.percent() + ": " + quantity(container, names.percent()) + ", which is over 100";
        }
        if (amount(container, names.count()) == 0) {
            // The kubelet calls the device plugin for the count alone, so the container would start with no card.
            return names.shares().stream()
                    .filter(share -> amount(container, share) > 0)
                    .map(share ->
                            "asks for " + share + " but not for " + names.count() + " (add " + names.count() + ": 1)")
                    .findFirst()
                    .orElse(null);
        }
        return vendor.templates() == null ? null : templateProblem(pod, container, vendor, vendor.templates());
    }

    public static Packing nodePacking(Pod pod) {
        return packing(list(pod, "hami.io/node-scheduler-policy"));
    }

    /** An ordinary init container, which ends before the next starts. */
    public static boolean isPassing(Pod pod, int position) {
        List<Container> inits = pod.getSpec().getInitContainers();
        return position < inits.size() && !Pods.isSidecar(inits.get(position));
    }

    /** From limits, or else requests; zero if absent. */
    public static long amount(Container container, String resource) {
        Quantity quantity = quantity(container, resource);
        return quantity == null ? 0 : Quantities.amount(resource, quantity);
    }

    public static @Nullable Quantity quantity(Container container, String resource) {
        ResourceRequirements resources = container.getResources();
        return resources == null
                ? null
                : resources
                        .getLimits()
                        .getOrDefault(resource, resources.getRequests().get(resource));
    }

    /** An annotation's comma-separated values. */
    static List<String> list(HasMetadata object, String key) {
        String text = Pods.text(object, key);
        return text.isEmpty()
                ? List.of()
                : Arrays.stream(text.split(","))
                        .map(String::strip)
                        .filter(value -> !value.isEmpty())
                        .toList();
    }

    /** Zero where a percentage decides. */
    private static long memoryMiB(Pod pod, Container container, Vendor vendor) {
        long asked = Math.min(amount(container, vendor.resources().memory()), MEMORY_MIB_LIMIT)
                * vendor.defaults().memoryFactor();
        Vendor.Templates templates = vendor.templates();
        if (templates == null) {
            return asked > 0 || amount(container, vendor.resources().percent()) > 0
                    ? asked
                    : vendor.defaults().memoryMiB();
        }
        if (asked == 0) {
            return templates.wholeMiB();
        }
        return Vendor.Templates.isSoft(pod) ? asked : templates.roundUp(asked);
    }

    private static @Nullable String templateProblem(
            Pod pod, Container container, Vendor vendor, Vendor.Templates templates) {
        Vendor.Resources names = vendor.resources();
        long count = amount(container, names.count());
        if (templates.alwaysInPairs() || (templates.inPairs() && count > 1)) {
            return "needs " + vendor.word() + " cards in pairs, which is not supported yet";
        }
        if (Vendor.Templates.isSoft(pod)) {
            return null;
        }
        long memory = memoryMiB(pod, container, vendor);
        if (amount(container, names.cores()) > 0) {
            return "asks for " + names.cores() + ", which needs the annotation huawei.com/vnpu-mode: "
                    + Vendor.Templates.SOFT;
        }
        if (memory == 0 && amount(container, names.memory()) > 0) {
            return "asks for more " + names.memory() + " than a card's " + templates.nominalMiB() + " MiB";
        }
        return count > 1 && memory != templates.wholeMiB()
                ? "asks for part of each of several " + vendor.word() + " cards, where only one can be split"
                : null;
    }

    private static DeviceChoice choice(Pod pod, Vendor vendor, long count) {
        Vendor.Keys keys = vendor.keys();
        List<Rule> rules = new ArrayList<>();
        boolean numa = false;
        if (!keys.choices().isEmpty()) {
            addRule(rules, Attributes.MODEL, Comparison.CONTAINS, list(pod, keys.choices() + "use-gputype"));
            addRule(rules, Attributes.MODEL, Comparison.LACKS, list(pod, keys.choices() + "nouse-gputype"));
            String modes = Pods.text(pod, keys.choices() + "vgpu-mode");
            if (!modes.isEmpty()) {
                rules.add(new Rule(
                        Attributes.MODE,
                        Comparison.IN,
                        MODES.stream().filter(modes::contains).toList()));
            }
            numa = count > 1 && Pods.text(pod, keys.choices() + "numa-bind").matches("(?i)true|t|1");
        }
        addRule(rules, Attributes.ID, Comparison.IN, list(pod, keys.useIds()));
        addRule(rules, Attributes.ID, Comparison.NOT_IN, list(pod, keys.avoidIds()));
        if (rules.stream().anyMatch(rule -> rule.getKey().equals(Attributes.ID))) {
            rules.add(new Rule(Attributes.ID, Comparison.EXISTS, List.of())); // A counted unit has none.
        }
        if (vendor.templates() != null && Vendor.Templates.isSoft(pod)) {
            addRule(rules, Attributes.MODE, Comparison.IN, List.of(Vendor.Templates.SOFT));
        }
        List<String> policies = list(pod, "hami.io/gpu-scheduler-policy");
        return new DeviceChoice(rules, numa ? Attributes.NUMA : "", policies.contains("mutex"), packing(policies));
    }

    private static void addRule(List<Rule> rules, String attribute, Comparison comparison, List<String> values) {
        if (!values.isEmpty()) {
            rules.add(new Rule(attribute, comparison, values));
        }
    }

    /** Of a chain of policies, links outrank the rest, and then the first counts. */
    private static Packing packing(List<String> policies) {
        if (policies.contains("topology-aware")) {
            return Packing.TOPOLOGY;
        }
        return policies.stream()
                .filter(Set.of("binpack", "spread")::contains)
                .map(policy -> policy.equals("spread") ? Packing.SPREAD : Packing.BINPACK)
                .findFirst()
                .orElse(Packing.DEFAULT);
    }
}
