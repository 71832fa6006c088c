package dev.berth.scheduler;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Demands;
import dev.berth.core.Selections;
import dev.berth.scheduler.bind.Backoff;
import dev.berth.schemas.Comparison;
import dev.berth.schemas.Packing;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.Preferences;
import dev.berth.schemas.Rule;
import dev.berth.schemas.Selection;
import dev.berth.schemas.WeightedSelection;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Pods that an admission policy, a volume provisioner or a device driver turned down. Nothing tells when it would decide otherwise,
 * so these alone are tried again on a timer. They hold nothing meanwhile.
 */
final class Refusals {
    private static final Duration LONGEST_REST = Duration.ofMinutes(2);

    private static final int NODES_REMEMBERED = 32;

    /** Above any preference of the pod's own. */
    private static final int WEIGHT = 10_000;

    /** The node of each recent refusal, by pod UID. */
    private final Map<String, Deque<String>> nodes = new HashMap<>();

    private final Map<String, Long> restingUntil = new HashMap<>();

    void add(String uid, String node) {
        Deque<String> refusing = nodes.computeIfAbsent(uid, unused -> new ArrayDeque<>());
        if (refusing.size() == NODES_REMEMBERED) {
            refusing.removeFirst();
        }
        refusing.add(node);
        Duration rest = Backoff.after(refusing.size(), Duration.ofSeconds(1), LONGEST_REST);
        restingUntil.put(uid, System.nanoTime() + rest.toNanos());
    }

    /** The pod with a dislike of each node that it was refused on, or the placer would choose the same one for ever. */
    PodFacts steeredAway(PodFacts pod) {
        Deque<String> refusing = nodes.get(pod.getUid());
        if (refusing == null) {
            return pod;
        }
        Preferences own = requireNonNullElse(
                pod.getDemand().getPreferences(), new Preferences(List.of(), List.of(), List.of(), Packing.DEFAULT));
        List<WeightedSelection> preferred = new ArrayList<>(own.getNodes());
        for (String node : refusing) {
            Rule elsewhere = new Rule(Selections.NODE_NAME, Comparison.NOT_IN, List.of(node));
            preferred.add(new WeightedSelection(WEIGHT, new Selection(List.of(List.of(elsewhere)))));
        }
        Preferences steered = new Preferences(preferred, own.getPods(), own.getSpread(), own.getPacking());
        return new PodFacts(
                pod.getUid(),
                pod.getNamespace(),
                pod.getName(),
                pod.getSchedulerName(),
                pod.getCreated(),
                pod.getPriority(),
                pod.getLabels(),
                pod.getTerminating(),
                Demands.withPreferences(pod.getDemand(), steered),
                pod.getClaims(),
                pod.getMember(),
                pod.getMayPreempt(),
                pod.getEvictable());
    }

    boolean isResting(String uid) {
        return restingUntil.containsKey(uid);
    }

    List<String> takeDue() {
        long now = System.nanoTime();
        List<String> due = restingUntil.entrySet().stream()
                .filter(entry -> now - entry.getValue() >= 0)
                .map(Map.Entry::getKey)
                .toList();
        due.forEach(restingUntil::remove);
        return due;
    }

    void forget(String uid) {
        nodes.remove(uid);
        restingUntil.remove(uid);
    }
}
