package dev.berth.kube.hami;

import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.kube.Unreadable;
import dev.berth.schemas.Slice;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/**
 * MIG instances as slices, in both of HAMi's encodings. From 2.10 a card registers profiles with placements, and a slice
 * is named {@code profile@start+size}. Before, the configuration lists geometries, of which a card has one at a time, and
 * a slice is named {@code geometry-slot}.
 */
final class MigSlices {
    static final Pattern PLACED = Pattern.compile("(.{1,32})@(\\d{1,2})\\+(\\d{1,2})");
    static final Pattern IN_GEOMETRY = Pattern.compile("(\\d{1,3})-(\\d{1,3})");

    private static final String COUNTER = "mig-";
    private static final String GEOMETRY = COUNTER + "geometry-";

    private MigSlices() {}

    static List<Slice> ofProfiles(String json) throws Unreadable {
        List<Slice> slices = new ArrayList<>();
        try {
            for (JsonNode profile : HamiCards.JSON.readTree(json)) {
                for (JsonNode placement : profile.path("placements")) {
                    String name = placedName(profile.path("name").asString(), placement);
                    slices.add(new Slice(
                            name,
                            amounts(
                                    name,
                                    profile.path("memoryMB").asLong(0),
                                    profile.path("core").asLong(0)),
                            List.of()));
                }
            }
        } catch (JacksonException e) {
            throw new Unreadable("a card's migProfiles are not a list of profiles with placements");
        }
        // One- and three-unit instances go from the far end, as HAMi places them, to leave room for the larger ones.
        slices.sort(Comparator.comparingLong(MigSlices::memoryOf).thenComparingInt(slice -> {
            int start = Integer.parseInt(slice.getName().replaceAll(".*@|\\+.*", ""));
            return slice.getName().matches("[13]g\\..*") ? -start : start;
        }));
        return slices;
    }

    static List<Slice> ofGeometries(List<List<Vendor.MigInstances>> geometries) throws Unreadable {
        List<Slice> slices = new ArrayList<>();
        for (int geometry = 0; geometry < geometries.size(); geometry++) {
            int own = geometry;
            List<String> rivals = IntStream.range(0, geometries.size())
                    .filter(other -> other != own)
                    .mapToObj(other -> GEOMETRY + other)
                    .toList();
            int slot = 0;
            for (Vendor.MigInstances instances : geometries.get(geometry)) {
                for (int i = 0; i < instances.count(); i++) {
                    String name = geometry + "-" + slot++;
                    slices.add(new Slice(name, amounts(name, instances.memoryMiB(), instances.cores()), rivals));
                }
            }
        }
        slices.sort(Comparator.comparingLong(MigSlices::memoryOf));
        return slices;
    }

    static String placedName(String profile, JsonNode placement) {
        return profile + "@" + placement.path("start").asInt(0) + "+"
                + placement.path("size").asInt(0);
    }

    /** What a slice takes follows from its name, so a running pod can be charged before its card is known. */
    static Map<String, Long> amounts(String slice, long memoryMiB, long cores) throws Unreadable {
        Map<String, Long> amounts = new HashMap<>(Map.of(
                Capacities.SLOTS,
                1L,
                Capacities.SLICES,
                1L,
                Capacities.MEMORY_MIB,
                memoryMiB,
                Capacities.CORES,
                cores));
        Matcher placed = PLACED.matcher(slice);
        Matcher inGeometry = IN_GEOMETRY.matcher(slice);
        if (placed.matches() && Integer.parseInt(placed.group(3)) > 0) {
            int start = Integer.parseInt(placed.group(2));
            IntStream.range(start, start + Integer.parseInt(placed.group(3)))
                    .forEach(unit -> amounts.put(COUNTER + unit, 1L));
        } else if (inGeometry.matches()) {
            amounts.put(COUNTER + slice, 1L);
            amounts.put(GEOMETRY + inGeometry.group(1), 1L);
        } else {
            throw new Unreadable(Unreadable.quote(slice) + " is no MIG instance");
        }
        return amounts;
    }

    static boolean isCounter(String capacity) {
        return capacity.startsWith(COUNTER);
    }

    /** Any number of slices may be in one geometry, and one in each place. */
    static long capacityOf(String counter) {
        return counter.startsWith(GEOMETRY) ? Limits.DEVICES_PER_NODE : 1;
    }

    private static long memoryOf(Slice slice) {
        return slice.getAmounts().getOrDefault(Capacities.MEMORY_MIB, 0L);
    }
}
