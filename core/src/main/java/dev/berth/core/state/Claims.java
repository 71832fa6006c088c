package dev.berth.core.state;

import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.ClaimUse;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The cluster's resource claims, and the pods that refer to each. Callers only read what they are given. */
public final class Claims {
    private final Map<String, ClaimRow> byName = new HashMap<>();
    private final Map<String, Set<String>> holders = new HashMap<>();
    private final Map<String, Set<String>> waiters = new HashMap<>();

    Claims() {}

    public static List<ClaimGrant> grantsOf(@Nullable ClaimRow row) {
        return row == null || row.getHolding() == null
                ? List.of()
                : row.getHolding().getGrants();
    }

    /** By {@code namespace/name}. */
    public @Nullable ClaimRow named(String name) {
        return byName.get(name);
    }

    public Collection<ClaimRow> all() {
        return byName.values();
    }

    /** Those of the pod's claims that exist, in its order. */
    public List<ClaimRow> of(PodFacts pod) {
        return pod.getClaims().isEmpty()
                ? List.of()
                : pod.getClaims().stream()
                        .map(use -> byName.get(use.getName()))
                        .filter(Objects::nonNull)
                        .toList();
    }

    /** The UIDs of the claim's pods that are bound or reserved. */
    public Set<String> holdersOf(String claim) {
        return holders.getOrDefault(claim, Set.of());
    }

    /** The UIDs of the claim's pods that wait for a place. */
    public Set<String> waitersOf(String claim) {
        return waiters.getOrDefault(claim, Set.of());
    }

    @Nullable
    ClaimRow set(String name, @Nullable ClaimRow row) {
        return row == null ? byName.remove(name) : byName.put(name, row);
    }

    void refer(PodRow pod, int sign) {
        Map<String, Set<String>> index = pod.getHolding() == null ? waiters : holders;
        String uid = pod.getPod().getUid();
        for (ClaimUse use : pod.getPod().getClaims()) {
            if (sign > 0) {
                index.computeIfAbsent(use.getName(), name -> new HashSet<>()).add(uid);
            } else {
                index.computeIfPresent(use.getName(), (name, pods) -> pods.remove(uid) && pods.isEmpty() ? null : pods);
            }
        }
    }
}
