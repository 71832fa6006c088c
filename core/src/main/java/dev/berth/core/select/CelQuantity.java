package dev.berth.core.select;

import static java.util.Objects.requireNonNullElse;

import java.math.BigDecimal;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Kubernetes' quantity, with the grammar that {@code isQuantity} is defined by. */
record CelQuantity(BigDecimal amount) implements Comparable<CelQuantity> {
    private static final Pattern FORM = Pattern.compile(
            "([-+]?(?:\\d{1,40}(?:\\.\\d{0,40})?|\\.\\d{1,40}))(?:([KMGTPE])i|([numkMGTPE])|[eE]([-+]?\\d{1,3}))?");
    private static final String BINARY = " KMGTPE";
    private static final String DECIMAL = "num kMGTPE";

    CelQuantity {
        amount = amount.stripTrailingZeros(); // Equal amounts are equal, however they were written.
    }

    static boolean isValid(String text) {
        return FORM.matcher(text).matches();
    }

    static CelQuantity parse(String text) {
        Matcher parts = FORM.matcher(text);
        if (!parts.matches()) {
            throw new IllegalArgumentException("not a quantity: " + text);
        }
        BigDecimal number = new BigDecimal(parts.group(1));
        if (parts.group(2) != null) {
            return new CelQuantity(number.multiply(BigDecimal.valueOf(1024).pow(BINARY.indexOf(parts.group(2)))));
        }
        int exponent = parts.group(3) != null
                ? 3 * (DECIMAL.indexOf(parts.group(3)) - DECIMAL.indexOf(' '))
                : Integer.parseInt(requireNonNullElse(parts.group(4), "0"));
        return new CelQuantity(number.scaleByPowerOfTen(exponent));
    }

    boolean isInteger() {
        return amount.scale() <= 0 && amount.toBigInteger().bitLength() < Long.SIZE;
    }

    CelQuantity plus(int sign, BigDecimal more) {
        return new CelQuantity(sign < 0 ? amount.subtract(more) : amount.add(more));
    }

    @Override
    public int compareTo(CelQuantity other) {
        return amount.compareTo(other.amount);
    }
}
