package dev.berth.core;

import dev.berth.schemas.Ask;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Preferences;
import java.util.List;
import java.util.Map;

/** Makes demands. Avro's own builders copy deeply and by reflection. */
public final class Demands {
    private Demands() {}

    /** One with no constraint but room. */
    public static Demand plain(Map<String, Long> resources, List<Ask> asks, List<String> obstacles) {
        return new Demand(
                resources, asks, null, List.of(), List.of(), List.of(), List.of(), List.of(), null, null, obstacles);
    }

    public static Demand withPreferences(Demand demand, Preferences preferences) {
        return new Demand(
                demand.getResources(),
                demand.getAsks(),
                demand.getNodes(),
                demand.getTolerations(),
                demand.getExclusives(),
                demand.getAffinity(),
                demand.getAntiAffinity(),
                demand.getSpread(),
                demand.getStorage(),
                preferences,
                demand.getObstacles());
    }
}
