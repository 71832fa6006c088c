package dev.berth.core;

import dev.berth.schemas.Ask;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceChoice;
import dev.berth.schemas.DeviceReport;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Inventory;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.ObserveNode;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.Packing;
import dev.berth.schemas.Pick;
import dev.berth.schemas.Place;
import dev.berth.schemas.PodFacts;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Short ways to write model objects. */
public final class Model {
    public static final String GPU = "nvidia.com/gpu";

    private static final DeviceChoice ANY_CARD = new DeviceChoice(List.of(), "", false, Packing.DEFAULT);

    private Model() {}

    public static DeviceReport card(String id, long memoryMiB, boolean healthy) {
        Map<String, Long> capacity =
                Map.of(Capacities.SLOTS, 4L, Capacities.MEMORY_MIB, memoryMiB, Capacities.CORES, 100L);
        return new DeviceReport(
                new Device(id, GPU, true, Map.of(), capacity, null, List.of(), Map.of(), null),
                Map.of("plugin", healthy ? "" : "broken"));
    }

    public static NodeFacts facts(String name, long gpuCount) {
        return new NodeFacts(
                name,
                Map.of("host", name),
                List.of(),
                false,
                Map.of("cpu", 8000L, "pods", 16L, GPU, gpuCount),
                true,
                Map.of(),
                List.of(),
                List.of(),
                Map.of());
    }

    /** Its cards are named a, b, c and so on. */
    public static ObserveNode listedNode(String name, long... memoryMiB) {
        List<DeviceReport> cards = IntStream.range(0, memoryMiB.length)
                .mapToObj(i -> card(Character.toString('a' + i), memoryMiB[i], true))
                .toList();
        return new ObserveNode(facts(name, 4L * cards.size()), Inventory.LISTED, cards, null, Map.of());
    }

    public static ObserveNode countedNode(String name, int count) {
        List<DeviceReport> units = IntStream.rangeClosed(1, count)
                .mapToObj(i -> new DeviceReport(
                        new Device(
                                "#" + i,
                                GPU,
                                false,
                                Map.of(),
                                Map.of(Capacities.SLOTS, 1L),
                                null,
                                List.of(),
                                Map.of(),
                                null),
                        Map.of()))
                .toList();
        return new ObserveNode(facts(name, count), Inventory.COUNTED, units, null, Map.of());
    }

    public static Ask share(int container, int count, long memoryMiB, long cores) {
        return new Ask(container, GPU, count, amounts(memoryMiB, cores), Map.of(), false, ANY_CARD);
    }

    public static Ask whole(int container, int count) {
        return new Ask(
                container,
                GPU,
                count,
                Map.of(Capacities.SLOTS, 1L, Capacities.CORES, 0L),
                Map.of(Capacities.MEMORY_MIB, 100),
                false,
                ANY_CARD);
    }

    public static Map<String, Long> amounts(long memoryMiB, long cores) {
        return Map.of(Capacities.SLOTS, 1L, Capacities.MEMORY_MIB, memoryMiB, Capacities.CORES, cores);
    }

    public static Demand demand(long cpuMilli, Ask... asks) {
        Map<String, Long> resources = new HashMap<>(Map.of("pods", 1L, "cpu", cpuMilli));
        Stream.of(asks).forEach(ask -> resources.merge(GPU, (long) ask.getCount(), Long::sum));
        return Demands.plain(resources, List.of(asks), List.of());
    }

    public static PodFacts pod(String uid, Demand demand) {
        return new PodFacts(
                uid,
                "team",
                uid,
                "berth",
                Instant.EPOCH,
                0,
                Map.of("app", "web"),
                false,
                demand,
                List.of(),
                null,
                true,
                true);
    }

    public static PodFacts pod(String uid, Ask... asks) {
        return pod(uid, demand(100, asks));
    }

    public static ObservePod pending(PodFacts pod) {
        return new ObservePod(pod, null, null);
    }

    public static ObservePod running(PodFacts pod, String node, String card, long memoryMiB, long cores) {
        return new ObservePod(pod, node, List.of(new Grant(0, GPU, card, "", amounts(memoryMiB, cores), false)));
    }

    public static Place place(String uid, long attempt, String node, String... cards) {
        return new Place(
                uid,
                attempt,
                node,
                List.of(Stream.of(cards).map(card -> new Pick(card, "")).toList()),
                List.of());
    }
}
