package dev.berth.core.state;

import dev.berth.schemas.PodFacts;

/** A way to count holders by topology domain. Equal censuses share one set of counts. */
public interface Census {
    String topologyKey();

    boolean counts(PodFacts pod, Fixtures fixtures);

    /** Whether the node's pods, and its domain, count at all. It may look at labels and taints only. */
    default boolean includes(NodeState node) {
        return true;
    }
}
