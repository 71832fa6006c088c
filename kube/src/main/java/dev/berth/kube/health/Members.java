package dev.berth.kube.health;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Selections;
import dev.berth.core.select.Patterns;
import dev.berth.kube.Unreadable;
import dev.berth.kube.read.Selectors;
import dev.berth.schemas.Selection;
import io.fabric8.kubernetes.api.model.LabelSelector;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * What a HyperNode selects. The members that can be read still count beside one that cannot.
 *
 * @param children names of HyperNodes
 */
public record Members(
        Set<String> nodes,
        List<com.google.re2j.Pattern> patterns,
        List<Selection> labels,
        Set<String> children,
        @Nullable String problem) {
    private static final int PATTERNS_MAX = 256;
    private static final JsonMapper JSON = new JsonMapper();

    public static Members read(JsonNode list) {
        Members read = new Members(new HashSet<>(), new ArrayList<>(), new ArrayList<>(), new TreeSet<>(), null);
        String problem = null;
        for (JsonNode member : list) {
            try {
                read.add(member.path("type").asString(""), member.path("selector"));
            } catch (Unreadable e) {
                problem = requireNonNullElse(problem, e.getMessage());
            }
        }
        return new Members(read.nodes, read.patterns, read.labels, read.children, problem);
    }

    /** As in Volcano, a pattern may match anywhere in the name. */
    boolean has(String node, Map<String, String> nodeLabels) {
        return nodes.contains(node)
                || patterns.stream().anyMatch(pattern -> pattern.matcher(node).find())
                || labels.stream().anyMatch(selection -> Selections.matches(selection, nodeLabels::get));
    }

    private void add(String type, JsonNode selector) throws Unreadable {
        if (selector.size() != 1 || !Set.of("Node", "HyperNode").contains(type)) {
            throw new Unreadable(
                    "a member needs the type Node or HyperNode, and just one of exactMatch, regexMatch and labelMatch");
        }
        String name = selector.at("/exactMatch/name").asString("");
        String pattern = selector.at("/regexMatch/pattern").asString("");
        if (!name.isEmpty()) {
            (type.equals("Node") ? nodes : children).add(name);
        } else if (type.equals("HyperNode")) {
            throw new Unreadable("a member of the type HyperNode must be named by exactMatch");
        } else if (!pattern.isEmpty()) {
            addPattern(pattern);
        } else if (selector.has("labelMatch")) {
            addLabels(selector.path("labelMatch"));
        } else {
            throw new Unreadable("a member's selector has no name, pattern or labels");
        }
    }

    private void addPattern(String pattern) throws Unreadable {
        if (patterns.size() == PATTERNS_MAX) {
            throw new Unreadable("it has over " + PATTERNS_MAX + " patterns");
        }
        try {
            patterns.add(Patterns.compile(pattern));
        } catch (IllegalArgumentException e) {
            throw new Unreadable("its pattern " + Unreadable.quote(pattern) + " cannot be used: " + e.getMessage());
        }
    }

    /** An empty one selects nothing here, unlike anywhere else in Kubernetes. */
    private void addLabels(JsonNode match) throws Unreadable {
        try {
            if (!match.path("matchLabels").isEmpty()
                    || !match.path("matchExpressions").isEmpty()) {
                labels.add(Selectors.of(JSON.treeToValue(match, LabelSelector.class)));
            }
        } catch (IllegalArgumentException | JacksonException e) {
            throw new Unreadable("its labelMatch " + Unreadable.quote(match.toString()) + " is no label selector");
        }
    }
}
