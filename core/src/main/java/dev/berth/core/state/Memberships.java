package dev.berth.core.state;

import dev.berth.schemas.Membership;
import dev.berth.schemas.PodRow;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/** The pods of each gang. */
final class Memberships {
    private final Map<String, Map<String, PodRow>> byGang = new HashMap<>();

    Collection<PodRow> of(String gang) {
        return byGang.getOrDefault(gang, Map.of()).values();
    }

    void count(PodRow row, int sign) {
        Membership member = row.getPod().getMember();
        String uid = row.getPod().getUid();
        if (member != null && sign > 0) {
            byGang.computeIfAbsent(member.getGang(), gang -> new TreeMap<>()).put(uid, row);
        } else if (member != null) {
            byGang.computeIfPresent(
                    member.getGang(), (gang, pods) -> pods.remove(uid) != null && pods.isEmpty() ? null : pods);
        }
    }
}
