package dev.berth.core.state;

import dev.berth.schemas.Grant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What a pod takes of one device at its peak. Init containers run in turn, beside the sidecars started before them. */
public record Charge(String resource, String device, Map<String, Long> amounts) {
    /** Takes a pod's grants in the order of its containers. */
    public static List<Charge> of(List<Grant> grants) {
        if (grants.size() == 1) {
            Grant only = grants.get(0);
            return List.of(new Charge(only.getResource(), only.getDevice(), only.getAmounts()));
        }
        Map<String, Charge> peaks = new LinkedHashMap<>();
        Map<String, Map<String, Long>> lasting = new HashMap<>();
        for (Grant grant : grants) {
            Map<String, Long> now = new HashMap<>(lasting.getOrDefault(grant.getDevice(), Map.of()));
            grant.getAmounts().forEach((name, amount) -> now.merge(name, amount, Long::sum));
            if (!grant.getPassing()) {
                lasting.put(grant.getDevice(), now);
            }
            Charge peak = peaks.computeIfAbsent(
                    grant.getDevice(), id -> new Charge(grant.getResource(), id, new HashMap<>()));
            now.forEach((name, amount) -> peak.amounts.merge(name, amount, Math::max));
        }
        return List.copyOf(peaks.values());
    }

    public long amount(String capacity) {
        return amounts.getOrDefault(capacity, 0L);
    }
}
