package dev.berth.kube;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads objects of an {@link UntypedKind}. */
public final class Untyped {
    private static final JsonMapper JSON = new JsonMapper();

    private Untyped() {}

    /** All but its metadata, as a tree in which any path may be asked for. */
    public static JsonNode of(GenericKubernetesResource object) {
        return JSON.valueToTree(object.getAdditionalProperties());
    }
}
