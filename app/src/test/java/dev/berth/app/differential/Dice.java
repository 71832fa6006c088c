package dev.berth.app.differential;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Seeded choices, and the vocabulary that random clusters and pods share. */
abstract class Dice {
    static final String HOST = "kubernetes.io/hostname";
    static final String ZONE = "topology.kubernetes.io/zone";
    static final int NODES = 6;
    static final int CLAIMS = 7;

    final Random random;

    /** Begins every name, so that no cluster's objects can be taken for the last one's. */
    final String prefix;

    Dice(Random random, String prefix) {
        this.random = random;
        this.prefix = prefix;
    }

    Dice(long seed) {
        this(new Random(seed * 0x9E3779B97F4A7C15L), "s" + seed + "-");
    }

    /** Leaves out the keys whose value is null. */
    static Map<String, Object> map(Object... pairs) {
        Map<String, Object> map = new LinkedHashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            if (pairs[i + 1] != null) {
                map.put((String) pairs[i], pairs[i + 1]);
            }
        }
        return map;
    }

    List<Object> some(int most, Supplier<Object> each) {
        return Stream.generate(each).limit(1 + random.nextInt(most)).toList();
    }

    Object maybe(int percent, Supplier<Object> value) {
        return chance(percent) ? value.get() : null;
    }

    boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }

    String anyNode() {
        return prefix + "n" + random.nextInt(NODES);
    }

    @SafeVarargs
    final <T> T pick(T... values) {
        return values[random.nextInt(values.length)];
    }
}
