package dev.berth.kube;

import dev.berth.kube.health.FaultConditions;
import java.time.Duration;
import java.util.List;

/**
 * An operator's choices about health, topology and who gives way.
 *
 * @param topologyLabels from the leaf switch up, for a cluster without HyperNodes
 * @param networkCosts the name of Diktyo's NetworkTopology, a slash, and the name of its weights
 * @param patience how long a large job waits before room is saved for it, or zero for ever
 */
public record Policies(
        List<String> topologyLabels,
        FaultConditions faultConditions,
        String networkCosts,
        boolean preempts,
        Duration patience) {
    public static final String NETWORK_COSTS = "nt-default/UserDefined";
    public static final int PATIENCE_SECONDS = 300;
    public static final Policies DEFAULT = new Policies(
            List.of(),
            FaultConditions.parse(List.of(FaultConditions.BUILT_IN)),
            NETWORK_COSTS,
            true,
            Duration.ofSeconds(PATIENCE_SECONDS));
}
