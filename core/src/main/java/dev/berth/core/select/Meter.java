package dev.berth.core.select;

import dev.berth.core.Limits;
import dev.cel.common.CelAbstractSyntaxTree;
import dev.cel.common.ast.CelExpr;
import dev.cel.common.navigation.CelNavigableAst;
import dev.cel.common.navigation.CelNavigableExpr;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Counts the steps of one evaluation, and ends it at the limit. Large values count as many, so they cannot grow far. */
final class Meter {
    private static final int UNITS_PER_STEP = 32;
    private static final int UNITS_PER_MULTIPLIED_ELEMENT = 4 * UNITS_PER_STEP;
    private static final int UNITS_PER_PATTERN_ELEMENT = UNITS_PER_STEP / 4;
    private static final long UNITS_MAX = (long) Limits.SELECTOR_STEPS * UNITS_PER_STEP;

    /** Their result can be as large as the product of their operands, before anything could stop them. */
    private static final Set<String> MULTIPLYING = Set.of("replace", "join");

    private final Set<Long> multiplied;
    private long units;

    Meter(Set<Long> multiplied) {
        this.multiplied = multiplied;
    }

    /** The ids of the subexpressions whose size counts for more. */
    static Set<Long> multipliedIn(CelAbstractSyntaxTree ast) {
        return CelNavigableAst.fromAst(ast)
                .getRoot()
                .allNodes()
                .filter(node -> MULTIPLYING.contains(node.expr().callOrDefault().function()))
                .flatMap(CelNavigableExpr::children)
                .map(CelNavigableExpr::id)
                .collect(Collectors.toUnmodifiableSet());
    }

    void count(CelExpr expression, Object value) {
        units += UNITS_PER_STEP;
        if (value instanceof String pattern
                && expression.callOrDefault().function().equals(KubernetesFunctions.PATTERN)) {
            units += UNITS_PER_PATTERN_ELEMENT * Patterns.size(pattern);
        }
        weigh(value, multiplied.contains(expression.id()) ? UNITS_PER_MULTIPLIED_ELEMENT : 1);
    }

    boolean isSpent() {
        return units > UNITS_MAX;
    }

    int steps() {
        return (int) (units / UNITS_PER_STEP);
    }

    private void weigh(Object value, long weight) {
        units += weight
                * (value instanceof String text
                        ? text.length() + 1
                        : value instanceof dev.cel.common.values.CelByteString bytes ? bytes.size() : 1);
        if (isSpent()) {
            throw new IllegalStateException("out of steps");
        }
        if (value instanceof Collection<?> list) {
            list.forEach(element -> weigh(element, weight));
        } else if (value instanceof Map<?, ?> map && !(value instanceof DeviceView.Domains)) {
            map.values().forEach(element -> weigh(element, weight));
        } else if (value instanceof Optional<?> optional) {
            optional.ifPresent(element -> weigh(element, weight));
        }
    }
}
