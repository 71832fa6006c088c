package dev.berth.kube.plugin;

import dev.berth.core.Attributes;
import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.kube.hami.HamiSettings;
import dev.berth.kube.hami.Vendor;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceChoice;
import dev.berth.schemas.DeviceReport;
import dev.berth.schemas.Packing;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The stock plugin's resources: whole, time-sliced, MPS and MIG. Each is a count of units, none of which names a card. */
public final class CountedGpus {
    /** Set to "true" by an operator on a node that has gone from HAMi's plugin to the stock one. */
    public static final String VOUCHED = "berth.dev/count-gpus";

    /** Also RE2, for the webhook's match condition. */
    public static final String RESOURCES = "nvidia[.]com/(gpu([.]shared)?|mig-[0-9].*)";

    private static final String PREFIX = "nvidia.com/";
    private static final Pattern RESOURCE = Pattern.compile(RESOURCES);
    private static final Pattern MIG_UNITS = Pattern.compile("(?i)mig-(?:\\dc\\.)?(\\d)g\\.");
    private static final Pattern NUMBER = Pattern.compile("\\d{1,9}");
    private static final int MIG_UNITS_PER_CARD = 7;
    private static final DeviceChoice ANY = new DeviceChoice(List.of(), "", false, Packing.DEFAULT);

    private CountedGpus() {}

    public static boolean isCounted(String resource) {
        return resource.startsWith(PREFIX) && RESOURCE.matcher(resource).matches();
    }

    public static boolean isVouchedFor(Node node) {
        return "true".equalsIgnoreCase(Pods.annotation(node, VOUCHED));
    }

    public static Ask ask(Pod pod, int position, String resource, long count) {
        return new Ask(
                position,
                resource,
                (int) Math.min(count, Limits.DEVICES_PER_POD),
                Map.of(Capacities.SLOTS, 1L),
                Map.of(Capacities.MEMORY_MIB, 100),
                HamiRequests.isPassing(pod, position),
                ANY);
    }

    /** Huawei's own plugin counts whole Ascend cards too, under the names that HAMi shares them by. */
    public static List<DeviceReport> read(Node node, Map<String, Long> allocatable, HamiSettings hami)
            throws Unreadable {
        List<DeviceReport> units = new ArrayList<>();
        Predicate<String> counted = resource -> isCounted(resource)
                || Optional.ofNullable(hami.vendorOf(resource))
                        .map(Vendor::templates)
                        .isPresent();
        for (String resource :
                allocatable.keySet().stream().filter(counted).sorted().toList()) {
            long count = allocatable.getOrDefault(resource, 0L);
            if (units.size() + count > Limits.DEVICES_PER_NODE) {
                throw new Unreadable("the node offers " + count + " of " + resource + ", and the limit is "
                        + Limits.DEVICES_PER_NODE);
            }
            addUnits(node, resource, count, units);
        }
        return units;
    }

    private static void addUnits(Node node, String resource, long count, List<DeviceReport> units) throws Unreadable {
        Map<String, String> labels = node.getMetadata().getLabels();
        // GPU Feature Discovery labels a renamed resource under its plain name.
        String label = resource.replaceFirst("\\.shared$", "") + ".";
        long cards = number(labels, label + "count", count);
        long replicas = Math.max(1, number(labels, label + "replicas", 1));
        // The labels of a node with two models count only one of them.
        if (count > cards * replicas && !isVouchedFor(node)) {
            throw new Unreadable("the node offers " + count + " of " + resource + ", but its " + label
                    + "count and replicas labels account for " + cards * replicas
                    + "; the count may mean sharing slots");
        }
        // Where only some cards are shared, under another name, the plain name still gives whole ones.
        long sharers = resource.endsWith(".shared") || count > cards ? replicas : 1;
        String model = labels.getOrDefault(label + "product", labels.getOrDefault(HamiRequests.GPU + ".product", ""));
        Map<String, String> attributes = new HashMap<>();
        attributes.put(Attributes.MODEL, model);
        if (sharers > 1 && "mps".equals(labels.get(label + "sharing-strategy"))) {
            attributes.put(Attributes.ONE_PER_CONTAINER, "true");
        }
        Matcher mig = MIG_UNITS.matcher(resource + " " + model);
        long cores = mig.find()
                ? Capacities.CORES_PER_CARD * Long.parseLong(mig.group(1)) / MIG_UNITS_PER_CARD
                : Capacities.CORES_PER_CARD;
        Map<String, Long> capacity = Map.of(
                Capacities.SLOTS,
                1L,
                Capacities.MEMORY_MIB,
                number(labels, label + "memory", 0) / sharers,
                Capacities.CORES,
                cores / sharers);
        String prefix = node.getMetadata().getName() + "#"
                + (resource.equals(HamiRequests.GPU) ? "" : resource.substring(resource.indexOf('/') + 1) + "-");
        for (int unit = 1; unit <= count; unit++) {
            units.add(new DeviceReport(
                    new Device(prefix + unit, resource, false, attributes, capacity, null, List.of(), Map.of(), null),
                    Map.of()));
        }
    }

    private static long number(Map<String, String> labels, String label, long otherwise) {
        String value = labels.getOrDefault(label, "");
        return NUMBER.matcher(value).matches() ? Long.parseLong(value) : otherwise;
    }
}
