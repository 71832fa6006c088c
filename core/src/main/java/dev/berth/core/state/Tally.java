package dev.berth.core.state;

import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** Running totals by name. */
final class Tally {
    private final Map<String, long[]> totals = new HashMap<>();

    /** Adds the amounts for a sign of 1, and takes them off for -1. */
    void add(Map<String, Long> amounts, int sign) {
        amounts.forEach((name, amount) -> totals.computeIfAbsent(name, unused -> new long[1])[0] += sign * amount);
    }

    Stream<String> namesInUse() {
        return totals.keySet().stream().filter(name -> get(name) > 0);
    }

    long get(String name) {
        long[] total = totals.get(name);
        return total == null ? 0 : total[0];
    }
}
