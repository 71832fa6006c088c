package dev.berth.kube.read;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Selections;
import dev.berth.kube.Unreadable;
import dev.berth.schemas.Comparison;
import dev.berth.schemas.Rule;
import dev.berth.schemas.Selection;
import dev.berth.schemas.TaintToleration;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import io.fabric8.kubernetes.api.model.ObjectMeta;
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

    private static final Map<Comparison, String> OPERATORS = Map.of(
            Comparison.IN,
            "In",
            Comparison.NOT_IN,
            "NotIn",
            Comparison.EXISTS,
            "Exists",
            Comparison.ABSENT,
            "DoesNotExist",
            Comparison.GREATER,
            "Gt",
            Comparison.LESS,
            "Lt");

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
    public static Selection of(@Nullable LabelSelector selector) {
        if (selector == null) {
            return Selections.NONE;
        }
        List<Rule> rules = equalTo(selector.getMatchLabels());
        selector.getMatchExpressions()
                .forEach(each -> rules.add(rule(each.getKey(), each.getOperator(), each.getValues())));
        return new Selection(List.of(rules));
    }

    /** An empty term matches nothing. */
    public static Selection of(List<NodeSelectorTerm> terms) {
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

    public static boolean matches(@Nullable Selection selection, Node node) {
        ObjectMeta metadata = node.getMetadata();
        return Selections.matches(
                selection,
                key -> key.equals(Selections.NODE_NAME)
                        ? metadata.getName()
                        : metadata.getLabels().get(key));
    }

    /** The inverse of {@link #of(List)}. */
    public static NodeSelector write(Selection selection) {
        List<NodeSelectorTerm> terms = new ArrayList<>();
        for (List<Rule> rules : selection.getTerms()) {
            NodeSelectorTerm term = new NodeSelectorTerm();
            for (Rule rule : rules) {
                boolean ofName = rule.getKey().equals(Selections.NODE_NAME);
                (ofName ? term.getMatchFields() : term.getMatchExpressions())
                        .add(new NodeSelectorRequirement(
                                ofName ? "metadata.name" : rule.getKey(),
                                OPERATORS.get(rule.getComparison()),
                                rule.getValues()));
            }
            terms.add(term);
        }
        return new NodeSelector(terms);
    }

    static List<Rule> equalTo(Map<String, String> labels) {
        List<Rule> rules = new ArrayList<>();
        new TreeMap<>(labels).forEach((key, value) -> rules.add(new Rule(key, Comparison.IN, List.of(value))));
        return rules;
    }

    /** Null for the numeric operators Gt and Lt, which therefore tolerate nothing. */
    public static @Nullable TaintToleration toleration(
            @Nullable String key, @Nullable String operator, @Nullable String value, @Nullable String effect) {
        boolean anyValue = "Exists".equals(operator);
        return anyValue || operator == null || operator.equals("Equal")
                ? new TaintToleration(
                        requireNonNullElse(key, ""),
                        anyValue ? null : requireNonNullElse(value, ""),
                        requireNonNullElse(effect, ""))
                : null;
    }

    private static Rule rule(String key, String operator, List<String> values) {
        Comparison comparison = OPERATORS.entrySet().stream()
                .filter(each -> each.getValue().equals(operator))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("unknown operator " + operator))
                .getKey();
        return new Rule(key, comparison, values);
    }
}
