package dev.berth.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The cluster as last watched. Callers must not change the objects. */
public interface Mirror extends Catalog {
    /** Hears of changes after the mirror shows them, on a watch's thread. It must not block. */
    interface Listener {
        /** The pod was added, changed, or removed in this state. */
        void podChanged(Pod pod);

        void nodeChanged(String name);

        /** An object of the {@link Catalog}. */
        default void otherChanged(HasMetadata object) {}

        default void untypedChanged(UntypedKind kind, HasMetadata object) {}
    }

    /**
     * Numbers the unbroken watches that began with a consistent list. Zero while there is none: the mirror is then out
     * of date, and changes made before the next spell begins are not announced one by one.
     */
    long spell();

    default boolean isLive() {
        return spell() != 0;
    }

    /** By {@link Pods#key}. */
    @Nullable
    Pod pod(String key);

    @Nullable
    Node node(String name);

    List<Pod> pods();

    List<Node> nodes();

    List<Pod> podsOn(String node);

    /** Returns what ends the subscription. */
    Runnable subscribe(Listener listener);
}
