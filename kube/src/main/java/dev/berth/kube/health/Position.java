package dev.berth.kube.health;

import java.util.List;
import java.util.Map;

/**
 * Where a node is in the network.
 *
 * @param switches all above it, of any tier
 * @param faults what switches hold against it, by source
 */
public record Position(List<String> switches, Map<String, String> faults) {
    public static final Position NONE = new Position(List.of(), Map.of());
}
