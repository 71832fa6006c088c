package dev.berth.kube.health;

import dev.berth.kube.MetadataPatch;
import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import io.fabric8.kubernetes.api.model.Node;
import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The node annotation that keeps new pods off single devices: a JSON object of reasons, by device. */
public final class Cordons {
    public static final String ANNOTATION = "berth.dev/cordoned-devices";

    public static final int REASON_MAX = Reasons.CODE_POINTS_MAX;

    private static final JsonMapper JSON = new JsonMapper();

    private Cordons() {}

    public static Map<String, String> of(Node node) throws Unreadable {
        String text = Pods.text(node, ANNOTATION);
        Map<String, String> reasons = new TreeMap<>();
        try {
            JsonNode all = text.isEmpty() ? JSON.createObjectNode() : JSON.readTree(text);
            if (all.isObject() && all.valueStream().allMatch(JsonNode::isString)) {
                all.forEachEntry((device, reason) ->
                        reasons.put(device, reason.asString().isBlank() ? "cordoned" : Reasons.of(reason.asString())));
                return reasons;
            }
        } catch (JacksonException e) {
            throw malformed();
        }
        throw malformed();
    }

    /** A null reason lifts the cordon. */
    public static MetadataPatch set(Node node, Collection<String> devices, @Nullable String reason) throws Unreadable {
        Map<String, String> reasons = of(node);
        devices.forEach(device -> reasons.compute(device, (same, old) -> reason));
        return MetadataPatch.ifUnchanged(node)
                .annotate(ANNOTATION, reasons.isEmpty() ? null : JSON.writeValueAsString(reasons));
    }

    private static Unreadable malformed() {
        return new Unreadable(ANNOTATION + " is not a JSON object of reasons by device");
    }
}
