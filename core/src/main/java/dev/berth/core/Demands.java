package dev.berth.core;

import dev.berth.schemas.Ask;
import dev.berth.schemas.Demand;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.Preferences;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Makes demands. Avro's own builders copy deeply and by reflection. */
public final class Demands {
    private static final Demand NOTHING = plain(Map.of(), List.of(), List.of());

    private Demands() {}

    /** One with no constraint but room. */
    public static Demand plain(Map<String, Long> resources, List<Ask> asks, List<String> obstacles) {
        return new Demand(
                resources, asks, null, List.of(), List.of(), List.of(), List.of(), List.of(), null, null, obstacles);
    }

    public static boolean hasDevices(PodFacts pod) {
        return cards(pod) > 0;
    }

    /** A share counts as a card, and so does a claim. */
    public static long cards(PodFacts pod) {
        long cards = pod.getClaims().size();
        for (Ask ask : pod.getDemand().getAsks()) {
            cards += ask.getCount();
        }
        return cards;
    }

    public static Demand withPreferences(Demand demand, Preferences preferences) {
        return copy(demand, demand, preferences);
    }

    /** Without what it says of other pods, so that workloads which differ only in that are equal. */
    public static Demand ofNodeAlone(Demand demand) {
        Preferences all = demand.getPreferences();
        return copy(
                demand,
                NOTHING,
                all == null ? null : new Preferences(all.getNodes(), List.of(), List.of(), all.getPacking()));
    }

    private static Demand copy(Demand ofNode, Demand ofPods, @Nullable Preferences preferences) {
        return new Demand(
                ofNode.getResources(),
                ofNode.getAsks(),
                ofNode.getNodes(),
                ofNode.getTolerations(),
                ofNode.getExclusives(),
                ofPods.getAffinity(),
                ofPods.getAntiAffinity(),
                ofPods.getSpread(),
                ofNode.getStorage(),
                preferences,
                ofNode.getObstacles());
    }
}
