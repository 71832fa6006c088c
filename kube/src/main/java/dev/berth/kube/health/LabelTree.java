package dev.berth.kube.health;

import dev.berth.schemas.SwitchFacts;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Switches as node labels name them. A switch's name is its path, since "rack 1" may be in every row. */
public final class LabelTree implements SwitchTree {
    private final List<String> keys;
    private final Map<String, List<SwitchFacts>> above = new HashMap<>();
    private final Map<SwitchFacts, Integer> nodesUnder = new HashMap<>();

    /** The keys go from the leaf up. */
    public LabelTree(List<String> keys) {
        this.keys = keys;
    }

    @Override
    public void nodeChanged(String node, @Nullable Map<String, String> labels) {
        List<SwitchFacts> now = labels == null ? List.of() : path(labels);
        List<SwitchFacts> before = above.getOrDefault(node, List.of());
        above.compute(node, (same, old) -> now.isEmpty() ? null : now);
        now.forEach(each -> nodesUnder.merge(each, 1, Integer::sum));
        before.forEach(each -> nodesUnder.computeIfPresent(each, (same, nodes) -> nodes == 1 ? null : nodes - 1));
    }

    @Override
    public Position positionOf(String node) {
        return new Position(
                above.getOrDefault(node, List.of()).stream()
                        .map(SwitchFacts::getName)
                        .toList(),
                Map.of());
    }

    @Override
    public Collection<SwitchFacts> switches() {
        return nodesUnder.keySet();
    }

    private List<SwitchFacts> path(Map<String, String> labels) {
        List<SwitchFacts> path = new ArrayList<>();
        StringJoiner name = new StringJoiner("/");
        String parent = "";
        for (int tier = keys.size(); tier > 0; tier--) {
            String value = labels.getOrDefault(keys.get(tier - 1), "");
            name.add(value);
            if (!value.isEmpty()) {
                path.add(new SwitchFacts(name.toString(), tier, keys.get(tier - 1), parent, null, null));
                parent = name.toString();
            }
        }
        return path;
    }
}
