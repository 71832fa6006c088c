package dev.berth.kube.read;

import dev.berth.core.Selections;
import dev.berth.kube.Unreadable;
import dev.berth.schemas.Comparison;
import dev.berth.schemas.Rule;
import dev.berth.schemas.Selection;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Kubernetes' several kinds of selector, as selections. */
public final class Selectors {
    private static final String TOKEN = "[\\w./-]";
    private static final Pattern WRITTEN =
            Pattern.compile("\\s*(?<not>!)?\\s*(?<key>" + TOKEN + "+)(?:\\s*(?<sign>==?|!=)\\s*(?<value>" + TOKEN
                    + "*)|\\s+(?<set>in|notin)\\s*\\((?<values>[^()]*)\\))?\\s*(?:,(?!\\s*$)|$)");

    private Selectors() {}

    /** Reads a selector as {@code kubectl -l} takes it, or throws {@link IllegalArgumentException}. */
    public static Selection parse(String text) {
        List<Rule> rules = new ArrayList<>();
        Matcher part = WRITTEN.matcher(text);
        for (int from = 0; from < text.stripTrailing().length(); from = part.end()) {
            if (!part.region(from, text.length()).lookingAt()
                    || (part.group("not") != null && (part.group("sign") != null || part.group("set") != null))) {
                throw new IllegalArgumentException("cannot read " + Unreadable.quote(text.substring(from))
                        + " as a label selector, such as pool=gpu or zone in (a,b)");
            }
            String key = part.group("key");
            if (part.group("sign") != null) {
                rules.add(rule(key, part.group("sign").equals("!=") ? "NotIn" : "In", List.of(part.group("value"))));
            } else if (part.group("set") != null) {
                List<String> values = Arrays.stream(part.group("values").split(","))
                        .map(String::strip)
                        .toList();
                rules.add(rule(key, part.group("set").equals("in") ? "In" : "NotIn", values));
            } else {
                rules.add(rule(key, part.group("not") == null ? "Exists" : "DoesNotExist", List.of()));
            }
        }
        return new Selection(List.of(rules));
    }

    /** A null selector matches nothing, and an empty one everything. */
    static Selection of(@Nullable LabelSelector selector) {
        if (selector == null) {
            return Selections.NONE;
        }
        List<Rule> rules = equalTo(selector.getMatchLabels());
        selector.getMatchExpressions()
                .forEach(each -> rules.add(rule(each.getKey(), each.getOperator(), each.getValues())));
        return new Selection(List.of(rules));
    }

    /** An empty term matches nothing. */
    static Selection of(List<NodeSelectorTerm> terms) {
        return new Selection(terms.stream()
                .map(term -> Stream.concat(
                                term.getMatchExpressions().stream()
                                        .map(each -> rule(each.getKey(), each.getOperator(), each.getValues())),
                                term.getMatchFields().stream()
                                        .map(each -> rule(Selections.NODE_NAME, each.getOperator(), each.getValues())))
                        .toList())
                .filter(rules -> !rules.isEmpty())
                .toList());
    }

    static List<Rule> equalTo(Map<String, String> labels) {
        List<Rule> rules = new ArrayList<>();
        new TreeMap<>(labels).forEach((key, value) -> rules.add(new Rule(key, Comparison.IN, List.of(value))));
        return rules;
    }

    private static Rule rule(String key, String operator, List<String> values) {
        Comparison comparison = switch (operator) {
            case "In" -> Comparison.IN;
            case "NotIn" -> Comparison.NOT_IN;
            case "Exists" -> Comparison.EXISTS;
            case "DoesNotExist" -> Comparison.ABSENT;
            case "Gt" -> Comparison.GREATER;
            case "Lt" -> Comparison.LESS;
            default -> throw new IllegalArgumentException("unknown operator " + operator);
        };
        return new Rule(key, comparison, values);
    }
}
