package dev.berth.kube.health;

import dev.berth.schemas.SwitchFacts;
import java.util.Collection;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A description of a cluster's switches, kept up to date. */
public interface SwitchTree {
    /** A node has come, or has other labels, or with null labels is gone. */
    void nodeChanged(String node, @Nullable Map<String, String> labels);

    Position positionOf(String node);

    Collection<SwitchFacts> switches();
}
