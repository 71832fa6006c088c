package dev.berth.kube.gang;

import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.schemas.TopologyRule;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** Volcano's {@code networkTopology}, and its form as annotations. */
final class TopologyRules {
    private static final String MODE = "volcano.sh/network-topology-mode";
    private static final String TIER = "volcano.sh/network-topology-highest-tier";

    private TopologyRules() {}

    static boolean isAnnotated(HasMetadata object) {
        return Pods.annotation(object, MODE) != null || Pods.annotation(object, TIER) != null;
    }

    static TopologyRule of(JsonNode field) throws Unreadable {
        return of(
                field.path("mode").asString(""),
                field.path("highestTierAllowed").asString(""),
                field.path("highestTierName").asString(""));
    }

    /** Null if none of the objects has any. */
    static @Nullable TopologyRule ofAnnotations(Stream<? extends HasMetadata> objects) throws Unreadable {
        Set<TopologyRule> rules = new HashSet<>();
        for (HasMetadata object : objects.filter(TopologyRules::isAnnotated).toList()) {
            rules.add(of(Pods.text(object, MODE), Pods.text(object, TIER), ""));
        }
        if (rules.size() > 1) {
            throw new Unreadable("has members that disagree on " + MODE + " or " + TIER);
        }
        return rules.stream().findFirst().orElse(null);
    }

    private static TopologyRule of(String mode, String tier, String tierName) throws Unreadable {
        if (!mode.matches("(?i)|hard|soft")) {
            throw new Unreadable(
                    "has the topology mode " + Unreadable.quote(mode) + ", which is neither hard nor soft");
        } else if (!tier.matches("\\d{0,9}")) {
            throw new Unreadable("has the highest tier " + Unreadable.quote(tier) + ", which is no tier's number");
        } else if (!tier.isEmpty() && !tierName.isEmpty()) {
            throw new Unreadable("has both highestTierAllowed and highestTierName");
        }
        return new TopologyRule(
                !mode.equalsIgnoreCase("soft"),
                tier.isEmpty() ? null : Integer.valueOf(tier),
                tierName.isEmpty() ? null : tierName);
    }
}
