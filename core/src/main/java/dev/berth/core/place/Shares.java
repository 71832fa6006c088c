package dev.berth.core.place;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Capacities;
import dev.berth.core.state.DeviceState;
import dev.berth.schemas.AllocatedDevice;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.Pooled;
import dev.berth.schemas.RequestPolicy;
import dev.berth.schemas.Want;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What a request takes of a pooled device. */
public final class Shares {
    private static final long THOUSANDTHS_PER_MIB = 1000L << 20;

    /** The quantities that drivers give a card's memory in bytes and its compute by. */
    private static final String MEMORY = "memory";

    private static final String CORES = "cores";

    private Shares() {}

    public static long memoryMiB(Map<String, Long> quantities) {
        return quantities.getOrDefault(MEMORY, 0L) / THOUSANDTHS_PER_MIB;
    }

    public static ClaimGrant grant(AllocatedDevice result, @Nullable DeviceState device) {
        if (result.getAdmin()) {
            return new ClaimGrant(result.getRequest(), result.getDevice(), Map.of(), Map.of());
        }
        Map<String, Long> consumed = result.getConsumed();
        Map<String, Long> amounts = new HashMap<>(Map.of(Capacities.SLOTS, 1L));
        if (consumed == null) {
            amounts.putAll(device == null ? Map.of() : device.device().getCapacity());
            amounts.put(Capacities.EXCLUSIVE, 1L);
        } else {
            consumed.forEach((name, amount) -> amounts.put(Capacities.QUANTITY + name, amount));
            amounts.put(Capacities.MEMORY_MIB, memoryMiB(consumed));
            long all = device == null ? 0 : device.pooled().getQuantities().getOrDefault(CORES, 0L);
            amounts.put(
                    Capacities.CORES,
                    device == null || all == 0
                            ? 0
                            : (long) ((double) consumed.getOrDefault(CORES, 0L)
                                    * device.capacity(Capacities.CORES)
                                    / all));
        }
        return new ClaimGrant(
                result.getRequest(),
                result.getDevice(),
                amounts,
                device == null ? null : device.pooled().getCounters());
    }

    /** The grant as its claim is to show it. */
    public static AllocatedDevice result(ClaimGrant grant) {
        Map<String, Long> amounts = grant.getAmounts();
        Map<String, Long> consumed = new TreeMap<>();
        amounts.forEach((name, amount) -> {
            if (name.startsWith(Capacities.QUANTITY)) {
                consumed.put(name.substring(Capacities.QUANTITY.length()), amount);
            }
        });
        boolean share = !amounts.isEmpty() && !amounts.containsKey(Capacities.EXCLUSIVE);
        return new AllocatedDevice(grant.getRequest(), grant.getDevice(), amounts.isEmpty(), share ? consumed : null);
    }

    public static boolean isSame(ClaimGrant one, ClaimGrant other) {
        return result(one).equals(result(other));
    }

    /** Every quantity, rounded up as the device's policies say. Null if the device could not give that when idle. */
    static @Nullable Map<String, Long> consumption(Want want, Pooled device) {
        if (!device.getQuantities().keySet().containsAll(want.getQuantities().keySet())) {
            return null;
        }
        Map<String, Long> consumed = new HashMap<>();
        for (Map.Entry<String, Long> whole : device.getQuantities().entrySet()) {
            long amount = rounded(
                    want.getQuantities().get(whole.getKey()),
                    device.getPolicies().get(whole.getKey()),
                    whole.getValue());
            if (amount > whole.getValue()) {
                return null;
            }
            consumed.put(whole.getKey(), amount);
        }
        return consumed;
    }

    /** More than any device has, if the policy allows nothing so large. */
    private static long rounded(@Nullable Long asked, @Nullable RequestPolicy policy, long whole) {
        if (policy == null) {
            return requireNonNullElse(asked, whole);
        }
        if (asked == null) {
            return requireNonNullElse(policy.getUnnamed(), whole);
        }
        if (!policy.getValidValues().isEmpty()) {
            return policy.getValidValues().stream()
                    .filter(valid -> valid >= asked)
                    .findFirst()
                    .orElse(Long.MAX_VALUE);
        }
        long step = Math.max(1, requireNonNullElse(policy.getStep(), 1L));
        long amount = policy.getMin() + (Math.max(0, asked - policy.getMin()) + step - 1) / step * step;
        return policy.getMax() != null && amount > policy.getMax() ? Long.MAX_VALUE : amount;
    }
}
