package dev.berth.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A JSON merge patch of annotations and labels. A null value removes its key. */
public final class MetadataPatch {
    private final Map<String, @Nullable String> annotations = new TreeMap<>();
    private final Map<String, @Nullable String> labels = new TreeMap<>();
    private final Map<String, String> preconditions;

    private MetadataPatch(Map<String, String> preconditions) {
        this.preconditions = preconditions;
    }

    /** A patch that fails with a conflict unless the object is still at this version. */
    public static MetadataPatch ifUnchanged(HasMetadata object) {
        return new MetadataPatch(Map.of("resourceVersion", object.getMetadata().getResourceVersion()));
    }

    /** A patch for any version of this object, but for no other of the same name. */
    public static MetadataPatch ifSame(HasMetadata object) {
        return new MetadataPatch(Map.of("uid", object.getMetadata().getUid()));
    }

    public MetadataPatch annotate(String key, @Nullable String value) {
        annotations.put(key, value);
        return this;
    }

    public MetadataPatch label(String key, @Nullable String value) {
        labels.put(key, value);
        return this;
    }

    public Map<String, @Nullable String> annotations() {
        return annotations;
    }

    public Map<String, @Nullable String> labels() {
        return labels;
    }

    /** Metadata fields that the object must already have. */
    public Map<String, String> preconditions() {
        return preconditions;
    }
}
