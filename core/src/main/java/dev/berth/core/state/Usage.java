package dev.berth.core.state;

import static java.util.Objects.requireNonNullElse;

import dev.berth.schemas.Demand;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodTerm;
import dev.berth.schemas.QuotaLimit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/** What holders use of things that belong to no one node. */
public final class Usage {
    private final Map<List<String>, Long> quota = new HashMap<>();
    private final Map<String, Long> claims = new HashMap<>();
    private final Map<String, Long> offers = new HashMap<>();
    private final Map<PodTerm, Long> repulsions = new HashMap<>();

    private final NavigableMap<Integer, Long> priorities = new TreeMap<>();

    Usage() {}

    /** Whether any holder has a lower priority. */
    public boolean hasHolderBelow(int priority) {
        return priorities.lowerKey(priority) != null;
    }

    /** How much of what the limit is about the namespace's pods hold. */
    public long of(String namespace, QuotaLimit limit) {
        return quota.getOrDefault(List.of(namespace, limit.getResource(), limit.getCapacity()), 0L);
    }

    public boolean isClaimTaken(String claim) {
        return claims.containsKey(claim);
    }

    public boolean isOfferTaken(String volume) {
        return offers.containsKey(volume);
    }

    /** The distinct anti-affinity terms of all holders. Callers only read it. */
    public Set<PodTerm> repulsions() {
        return repulsions.keySet();
    }

    void charge(PodFacts pod, Holding holding, int sign) {
        for (Charge charge : Charge.of(holding.getGrants())) {
            charge.amounts()
                    .forEach((name, amount) ->
                            add(quota, List.of(pod.getNamespace(), charge.resource(), name), sign * amount));
        }
        add(priorities, pod.getPriority(), sign);
        Demand demand = pod.getDemand();
        demand.getAntiAffinity().forEach(term -> add(repulsions, term, sign));
        if (demand.getStorage() != null) {
            demand.getStorage().getSoleClaims().forEach(claim -> add(claims, claim, sign));
        }
        if (!holding.getBound()) {
            holding.getVolumes().values().forEach(volume -> add(offers, volume, sign));
        }
    }

    private static <K> void add(Map<K, Long> totals, K key, long amount) {
        totals.compute(key, (same, old) -> {
            long total = requireNonNullElse(old, 0L) + amount;
            return total == 0 ? null : total;
        });
    }
}
