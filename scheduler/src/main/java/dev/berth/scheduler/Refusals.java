package dev.berth.scheduler;

import dev.berth.scheduler.bind.Backoff;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Pods whose binding the API server refused, as an admission policy may. Nothing tells when a policy changes, so these
 * alone are tried again on a timer. They hold nothing meanwhile.
 */
final class Refusals {
    private static final Duration LONGEST_REST = Duration.ofMinutes(2);

    private final Map<String, Integer> counts = new HashMap<>();
    private final Map<String, Long> restingUntil = new HashMap<>();

    void add(String uid) {
        Duration rest = Backoff.after(counts.merge(uid, 1, Integer::sum), Duration.ofSeconds(1), LONGEST_REST);
        restingUntil.put(uid, System.nanoTime() + rest.toNanos());
    }

    boolean isResting(String uid) {
        return restingUntil.containsKey(uid);
    }

    List<String> takeDue() {
        long now = System.nanoTime();
        List<String> due = restingUntil.entrySet().stream()
                .filter(entry -> now - entry.getValue() >= 0)
                .map(Map.Entry::getKey)
                .toList();
        due.forEach(restingUntil::remove);
        return due;
    }

    void forget(String uid) {
        counts.remove(uid);
        restingUntil.remove(uid);
    }
}
