package dev.berth.kube;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Selections;
import dev.berth.kube.hami.HamiSettings;
import dev.berth.schemas.Selection;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.List;

/**
 * What Berth is in charge of in a cluster.
 *
 * @param schedulerNames the first is the one that the webhook routes to and that names the Lease
 * @param nodes those that it may place pods on
 */
public record Remit(List<String> schedulerNames, Selection nodes, HamiSettings hami, Policies policies) {
    public static final Remit DEFAULT =
            new Remit(List.of("berth"), Selections.ALL, HamiSettings.DEFAULTS, Policies.DEFAULT);

    public Remit with(Policies other) {
        return new Remit(schedulerNames, nodes, hami, other);
    }

    public String name() {
        return schedulerNames.get(0);
    }

    public boolean serves(Pod pod) {
        return schedulerNames.contains(requireNonNullElse(pod.getSpec().getSchedulerName(), ""));
    }
}
