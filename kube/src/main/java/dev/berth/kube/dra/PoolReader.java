package dev.berth.kube.dra;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Selections;
import dev.berth.kube.Quantities;
import dev.berth.kube.Unreadable;
import dev.berth.kube.read.Selectors;
import dev.berth.schemas.Comparison;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceReport;
import dev.berth.schemas.PoolFacts;
import dev.berth.schemas.PooledDevice;
import dev.berth.schemas.Rule;
import dev.berth.schemas.Selection;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.resource.v1.CounterSet;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceCounterConsumption;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSliceSpec;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads the slices of one pool. Only its highest generation counts. */
public final class PoolReader {
    /** Its devices are in the order of their ids. */
    public record Reading(PoolFacts pool, List<PooledDevice> devices) {}

    private final String name;
    private final List<ResourceSlice> slices;

    /** In 1.34 each slice has names of its own for its counter sets. From 1.35 on they are the pool's. */
    private final Map<String, Long> slicesBySetName;

    private final Map<String, Long> counters = new HashMap<>();

    /** Takes one slice or more. */
    public PoolReader(List<ResourceSlice> ofAnyGeneration) {
        name = nameOf(ofAnyGeneration.get(0));
        slices = current(ofAnyGeneration);
        slicesBySetName = slices.stream()
                .flatMap(slice -> slice.getSpec().getSharedCounters().stream())
                .collect(Collectors.groupingBy(CounterSet::getName, Collectors.counting()));
    }

    public static String nameOf(ResourceSlice slice) {
        return slice.getSpec().getDriver() + "/" + slice.getSpec().getPool().getName();
    }

    /** Of one pool's slices, those that count. */
    public static List<ResourceSlice> current(List<ResourceSlice> slices) {
        long generation =
                slices.stream().mapToLong(PoolReader::generation).max().orElse(0);
        return slices.stream()
                .filter(slice -> generation(slice) == generation)
                .sorted(Comparator.comparing(slice -> slice.getMetadata().getName()))
                .toList();
    }

    public Reading read(TaintRules rules) throws Unreadable {
        for (ResourceSlice slice : slices) {
            for (CounterSet set : slice.getSpec().getSharedCounters()) {
                set.getCounters()
                        .forEach((counter, amount) -> counters.put(
                                counterName(slice, set.getName(), counter),
                                Math.min(Quantities.thousandths(amount.getValue()), Quantities.THOUSANDTHS_MAX)));
            }
        }
        Map<String, PooledDevice> devices = new TreeMap<>();
        for (ResourceSlice slice : slices) {
            for (var published : slice.getSpec().getDevices()) {
                Selection reach = reach(slice.getSpec(), published);
                String node = Selections.soleNode(reach);
                boolean local = reach.equals(Selections.ofNode(node));
                Device device = PublishedDevice.read(
                        name + "/" + published.getName(),
                        published,
                        slice.getSpec(),
                        local || reach.equals(Selections.ALL) ? null : reach,
                        draws(slice, published),
                        rules);
                if (devices.put(device.getId(), new PooledDevice(local ? node : "", new DeviceReport(device, Map.of())))
                        != null) {
                    throw new Unreadable("it lists the device " + published.getName() + " twice");
                }
            }
        }
        return new Reading(new PoolFacts(name, reach(), isComplete(), null, counters), List.copyOf(devices.values()));
    }

    /** For a pool that cannot be used: it grants nothing, and its known devices and holdings stay. */
    public Reading closed(String problem, Selection reach) {
        return new Reading(new PoolFacts(name, reach, isComplete(), problem, Map.of()), List.of());
    }

    private boolean isComplete() {
        return slices.size()
                == requireNonNullElse(slices.get(0).getSpec().getPool().getResourceSliceCount(), 0L);
    }

    /** The nodes that reach any of it. Terms that each name a node are merged, as a pool may have thousands. */
    public Selection reach() {
        Set<String> nodes = new TreeSet<>();
        Set<List<Rule>> terms = new LinkedHashSet<>();
        for (ResourceSlice slice : slices) {
            ResourceSliceSpec spec = slice.getSpec();
            List<Selection> reaches = Boolean.TRUE.equals(spec.getPerDeviceNodeSelection())
                    ? spec.getDevices().stream()
                            .map(device -> reach(spec, device))
                            .toList()
                    : List.of(reach(spec.getNodeName(), spec.getNodeSelector(), spec.getAllNodes()));
            for (Selection reach : reaches) {
                if (reach.equals(Selections.ofNode(Selections.soleNode(reach)))) {
                    nodes.add(Selections.soleNode(reach));
                } else {
                    terms.addAll(reach.getTerms());
                }
            }
        }
        if (!nodes.isEmpty()) {
            terms.add(List.of(new Rule(Selections.NODE_NAME, Comparison.IN, List.copyOf(nodes))));
        }
        return new Selection(List.copyOf(terms));
    }

    /** Null if it draws on a counter that none of the slices has. */
    private @Nullable Map<String, Long> draws(
            ResourceSlice slice, io.fabric8.kubernetes.api.model.resource.v1.Device device) {
        Map<String, Long> draws = new HashMap<>();
        for (DeviceCounterConsumption consumption : device.getConsumesCounters()) {
            consumption
                    .getCounters()
                    .forEach((counter, amount) -> draws.merge(
                            counterName(slice, consumption.getCounterSet(), counter),
                            Quantities.thousandths(amount.getValue()),
                            Long::sum));
        }
        return counters.keySet().containsAll(draws.keySet()) ? draws : null;
    }

    private String counterName(ResourceSlice slice, String set, String counter) {
        return (slicesBySetName.getOrDefault(set, 0L) > 1 ? slice.getMetadata().getName() + "/" : "") + set + "/"
                + counter;
    }

    private static Selection reach(ResourceSliceSpec slice, io.fabric8.kubernetes.api.model.resource.v1.Device device) {
        return Boolean.TRUE.equals(slice.getPerDeviceNodeSelection())
                ? reach(device.getNodeName(), device.getNodeSelector(), device.getAllNodes())
                : reach(slice.getNodeName(), slice.getNodeSelector(), slice.getAllNodes());
    }

    /** No node reaches what is selected in a way that Berth does not know. */
    private static Selection reach(@Nullable String node, @Nullable NodeSelector selector, @Nullable Boolean all) {
        if (node != null && !node.isEmpty()) {
            return Selections.ofNode(node);
        }
        return selector != null
                ? Selectors.of(selector.getNodeSelectorTerms())
                : Boolean.TRUE.equals(all) ? Selections.ALL : Selections.NONE;
    }

    private static long generation(ResourceSlice slice) {
        return requireNonNullElse(slice.getSpec().getPool().getGeneration(), 0L);
    }
}
