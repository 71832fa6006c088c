package dev.berth.api;

import dev.berth.core.state.Fabric;
import dev.berth.schemas.SwitchFacts;
import org.jspecify.annotations.Nullable;

/**
 * One switch.
 *
 * @param nodes how many are beneath it, at any depth
 * @param problem why its description cannot be trusted, if it cannot
 */
public record SwitchItem(
        String cluster,
        String name,
        int tier,
        @Nullable String tierName,
        @Nullable String parent,
        int nodes,
        @Nullable String fault,
        @Nullable String problem) {
    static SwitchItem of(String cluster, Fabric.Switch each) {
        SwitchFacts facts = each.facts();
        return new SwitchItem(
                cluster,
                facts.getName(),
                facts.getTier(),
                facts.getTierName().isEmpty() ? null : facts.getTierName(),
                facts.getParent().isEmpty() ? null : facts.getParent(),
                each.nodes().size(),
                each.fault(),
                facts.getProblem());
    }
}
