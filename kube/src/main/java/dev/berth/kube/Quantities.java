package dev.berth.kube;

import io.fabric8.kubernetes.api.model.Quantity;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Kubernetes quantities as whole numbers. */
public final class Quantities {
    /** Four pebibytes. Larger values are cut to it, so that sums cannot overflow. */
    public static final long MAX = 1L << 52;

    /** 256 tebi, in thousandths: 32 of them still add up. */
    public static final long THOUSANDTHS_MAX = 1000L << 48;

    private Quantities() {}

    /** Rounded up, as Kubernetes does. CPU comes in thousandths of a core. */
    public static long amount(String resource, Quantity quantity) {
        return scaled(quantity, resource.equals("cpu") ? 3 : 0, MAX);
    }

    /** Rounded up. What is over {@link #THOUSANDTHS_MAX} comes as one more than that. */
    public static long thousandths(Quantity quantity) {
        return scaled(quantity, 3, THOUSANDTHS_MAX + 1);
    }

    public static Map<String, Long> thousandths(Map<String, Quantity> quantities) {
        Map<String, Long> amounts = new HashMap<>();
        quantities.forEach((name, quantity) -> amounts.put(name, thousandths(quantity)));
        return amounts;
    }

    public static Quantity ofThousandths(long amount) {
        long mebi = 1000L << 20;
        return new Quantity(amount != 0 && amount % mebi == 0 ? amount / mebi + "Mi" : amount + "m");
    }

    private static long scaled(Quantity quantity, int powerOfTen, long max) {
        BigDecimal value;
        try {
            value = quantity.getNumericalAmount();
        } catch (ArithmeticException | IllegalArgumentException e) {
            return max; // The API server takes exponents that BigDecimal does not.
        }
        return value.scaleByPowerOfTen(powerOfTen)
                .min(BigDecimal.valueOf(max))
                .max(BigDecimal.ZERO)
                .setScale(0, RoundingMode.CEILING)
                .longValueExact();
    }

    public static Map<String, Long> amounts(@Nullable Map<String, Quantity> quantities) {
        Map<String, Long> amounts = new HashMap<>();
        if (quantities != null) {
            quantities.forEach((resource, quantity) -> amounts.put(resource, amount(resource, quantity)));
        }
        return amounts;
    }
}
