package dev.berth.kube.health;

import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * What a HyperNode says of its health, in any of the spellings that have been proposed to Volcano.
 *
 * @param nodes the reason for each node that it lists
 */
public record SwitchHealth(@Nullable String fault, Map<String, String> nodes) {
    /** Stands in for the lists that Volcano's own CRD prunes. */
    public static final String ANNOTATION = "berth.dev/unhealthy-nodes";

    private static final Set<String> CONDITIONS =
            Set.of("HyperNodeSystemFailure", "HyperNodeNetworkUnavailable", "SystemFailure", "NetworkUnavailable");
    private static final JsonMapper JSON = new JsonMapper();

    static SwitchHealth read(JsonNode status, String annotation) {
        String fault = status.path("conditions")
                .valueStream()
                .filter(condition -> CONDITIONS.contains(condition.path("type").asString(""))
                        && condition.path("status").asString("").equals("True"))
                .map(condition -> Reasons.of(
                        condition.path("type").asString(),
                        condition.path("reason").asString(""),
                        condition.path("message").asString("")))
                .findFirst()
                .orElse(null);
        Map<String, String> nodes = new TreeMap<>();
        boolean understood = add(status.path("unhealthyNodeNames"), nodes);
        understood &= add(status.path("unhealthyNodes"), nodes);
        understood &= add(parse(annotation), nodes);
        // Someone meant to keep pods off some of its nodes, and nothing tells which.
        return new SwitchHealth(
                fault == null && !understood ? "its list of unhealthy nodes cannot be read" : fault, nodes);
    }

    /** Names apart by commas or space, or either list as JSON. */
    private static JsonNode parse(String annotation) {
        try {
            return annotation.startsWith("[")
                    ? JSON.readTree(annotation)
                    : JSON.valueToTree(Stream.of(annotation.split("[,;\\s]+", -1))
                            .filter(name -> !name.isEmpty())
                            .toList());
        } catch (JacksonException e) {
            return JSON.createArrayNode().addNull();
        }
    }

    private static boolean add(JsonNode list, Map<String, String> nodes) {
        boolean understood = list.isArray() || list.isMissingNode() || list.isNull();
        for (JsonNode entry : list) {
            String name =
                    (entry.isString() ? entry : entry.path("name")).asString("").toLowerCase(Locale.ROOT);
            understood &= name.matches("[a-z0-9.-]+");
            nodes.put(
                    name, Reasons.of("listed as unhealthy", entry.path("reason").asString("")));
        }
        return understood;
    }
}
