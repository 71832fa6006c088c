package dev.berth.core;

import static java.util.Objects.requireNonNullElse;

import dev.berth.schemas.Comparison;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.NodeTaint;
import dev.berth.schemas.Rule;
import dev.berth.schemas.Selection;
import dev.berth.schemas.TaintToleration;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Evaluates rules, selections and tolerations. */
public final class Selections {
    /** What a rule calls a node's name. No label can have this key. */
    public static final String NODE_NAME = "/name";

    public static final Selection NONE = new Selection(List.of());
    public static final Selection ALL = new Selection(List.of(List.of()));

    private static final Pattern INTEGER = Pattern.compile("[-+]?\\d{1,18}");

    /** Where a rule finds the value that it tests. */
    public interface Labels {
        @Nullable
        String get(String key);
    }

    private Selections() {}

    /** A null selection takes anything. */
    public static boolean matches(@Nullable Selection selection, Labels labels) {
        if (selection == null) {
            return true;
        }
        for (List<Rule> term : selection.getTerms()) {
            if (firstBroken(term, labels) == null) {
                return true;
            }
        }
        return false;
    }

    public static @Nullable Rule firstBroken(List<Rule> rules, Labels labels) {
        for (Rule rule : rules) {
            if (!holds(rule, labels.get(rule.getKey()))) {
                return rule;
            }
        }
        return null;
    }

    public static Selection ofNode(String name) {
        return new Selection(List.of(List.of(new Rule(NODE_NAME, Comparison.IN, List.of(name)))));
    }

    /** The name in a selection that {@link #ofNode} could have made, and otherwise empty. */
    public static String soleNode(@Nullable Selection selection) {
        List<Rule> rules = selection != null && selection.getTerms().size() == 1
                ? selection.getTerms().get(0)
                : List.of();
        return rules.stream()
                .filter(rule -> rule.getKey().equals(NODE_NAME)
                        && rule.getComparison() == Comparison.IN
                        && rule.getValues().size() == 1)
                .map(rule -> rule.getValues().get(0))
                .findFirst()
                .orElse("");
    }

    /** What both select. */
    public static Selection both(Selection one, Selection other) {
        return new Selection(one.getTerms().stream()
                .flatMap(left -> other.getTerms().stream()
                        .map(right ->
                                Stream.concat(left.stream(), right.stream()).toList()))
                .toList());
    }

    /** The first taint that keeps pods off and is not tolerated. */
    public static @Nullable NodeTaint barringTaint(NodeFacts node, List<TaintToleration> tolerations) {
        for (NodeTaint taint : node.getTaints()) {
            if (!isSoft(taint) && !tolerates(tolerations, taint)) {
                return taint;
            }
        }
        return null;
    }

    public static boolean isSoft(NodeTaint taint) {
        return taint.getEffect().equals("PreferNoSchedule");
    }

    public static boolean tolerates(List<TaintToleration> tolerations, NodeTaint taint) {
        for (TaintToleration toleration : tolerations) {
            if ((toleration.getKey().isEmpty() || toleration.getKey().equals(taint.getKey()))
                    && (toleration.getEffect().isEmpty()
                            || toleration.getEffect().equals(taint.getEffect()))
                    && (toleration.getValue() == null || toleration.getValue().equals(taint.getValue()))) {
                return true;
            }
        }
        return false;
    }

    private static boolean holds(Rule rule, @Nullable String value) {
        List<String> values = rule.getValues();
        return switch (rule.getComparison()) {
            case IN -> value != null && values.contains(value);
            case NOT_IN -> value == null || !values.contains(value);
            case EXISTS -> value != null;
            case ABSENT -> value == null;
            case GREATER -> compare(value, values) > 0;
            case LESS -> compare(value, values) < 0;
            case CONTAINS -> containsAny(value, values);
            case LACKS -> !containsAny(value, values);
        };
    }

    /** Zero unless both sides are integers. */
    private static int compare(@Nullable String value, List<String> values) {
        if (value == null
                || values.size() != 1
                || !INTEGER.matcher(value).matches()
                || !INTEGER.matcher(values.get(0)).matches()) {
            return 0;
        }
        return Long.compare(Long.parseLong(value), Long.parseLong(values.get(0)));
    }

    private static boolean containsAny(@Nullable String value, List<String> parts) {
        String text = requireNonNullElse(value, "").toUpperCase(Locale.ROOT);
        return parts.stream().anyMatch(part -> text.contains(part.toUpperCase(Locale.ROOT)));
    }
}
