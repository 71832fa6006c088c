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

    private Quantities() {}

    /** Rounded up, as Kubernetes does. CPU comes in thousandths of a core. */
    public static long amount(String resource, Quantity quantity) {
        BigDecimal value;
        try {
            value = quantity.getNumericalAmount();
        } catch (ArithmeticException | IllegalArgumentException e) {
            return MAX; // The API server takes exponents that BigDecimal does not.
        }
        if (resource.equals("cpu")) {
            value = value.scaleByPowerOfTen(3);
        }
        return value.min(BigDecimal.valueOf(MAX))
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
