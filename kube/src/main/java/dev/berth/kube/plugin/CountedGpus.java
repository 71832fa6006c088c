package dev.berth.kube.plugin;

import dev.berth.core.Attributes;
import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceReport;
import io.fabric8.kubernetes.api.model.Node;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Turns a node's {@code nvidia.com/gpu} count into that many units, none of which names a card. */
public final class CountedGpus {
    /** Set to "true" by an operator on a node that has gone from HAMi's plugin to the stock one. */
    public static final String VOUCHED = "berth.dev/count-gpus";

    private static final String LABEL = "nvidia.com/gpu.";
    private static final Pattern NUMBER = Pattern.compile("\\d{1,9}");

    private CountedGpus() {}

    public static boolean isVouchedFor(Node node) {
        return "true".equalsIgnoreCase(Pods.annotation(node, VOUCHED));
    }

    public static List<DeviceReport> read(Node node, long count) throws Unreadable {
        Map<String, String> labels = node.getMetadata().getLabels();
        long cards = number(labels, "count", count);
        long replicas = Math.max(1, number(labels, "replicas", 1));
        if (count > cards * replicas) {
            throw new Unreadable("the node offers " + count + " of " + HamiRequests.GPU + ", but its " + LABEL
                    + "count and replicas labels account for " + cards * replicas
                    + "; the count may mean sharing slots");
        }
        if (count > Limits.DEVICES_PER_NODE) {
            throw new Unreadable("the node offers " + count + " of " + HamiRequests.GPU + ", and the limit is "
                    + Limits.DEVICES_PER_NODE);
        }
        Map<String, String> attributes = Map.of(Attributes.MODEL, labels.getOrDefault(LABEL + "product", ""));
        Map<String, Long> capacity = Map.of(
                Capacities.SLOTS, 1L,
                Capacities.MEMORY_MIB, number(labels, "memory", 0) / replicas,
                Capacities.CORES, Capacities.CORES_PER_CARD / replicas);
        List<DeviceReport> units = new ArrayList<>();
        for (int unit = 1; unit <= count; unit++) {
            String id = node.getMetadata().getName() + "#" + unit;
            units.add(new DeviceReport(new Device(id, HamiRequests.GPU, false, attributes, capacity, null), Map.of()));
        }
        return units;
    }

    private static long number(Map<String, String> labels, String name, long otherwise) {
        String value = labels.getOrDefault(LABEL + name, "");
        return NUMBER.matcher(value).matches() ? Long.parseLong(value) : otherwise;
    }
}
