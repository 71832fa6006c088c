package dev.berth.core.place;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Why a pod waits: its own obstacles or, if it has none, how many nodes each cause rules out.
 *
 * @param context sentences about its gang or its promised room, or empty. With one, the causes may be left out.
 */
public record Explanation(List<String> obstacles, Map<Cause, Integer> nodesByCause, String context) implements Outcome {
    public Explanation(List<String> obstacles, Map<Cause, Integer> nodesByCause) {
        this(obstacles, nodesByCause, "");
    }

    public static Explanation saying(String context) {
        return new Explanation(List.of(), Map.of(), context);
    }

    public Explanation after(String sentences) {
        return new Explanation(obstacles, nodesByCause, (sentences + " " + context).strip());
    }

    private static final int CAUSES_SHOWN = 12;

    /** Counts the causes, one for each node, without their numbers. */
    static Explanation of(Stream<Cause> causes) {
        Map<Cause, Integer> counts = new HashMap<>();
        causes.filter(cause -> cause.kind() != Cause.Kind.GONE)
                .forEach(cause -> counts.merge(Cause.of(cause.kind(), cause.detail()), 1, Integer::sum));
        return new Explanation(List.of(), counts);
    }

    /** Autoscalers buy nodes for {@code Unschedulable} pods, so only those that another node could take are called so. */
    public String reason() {
        if (!obstacles.isEmpty() || has(kind -> kind == Cause.Kind.CLAIM_TAKEN || kind == Cause.Kind.SELECTOR_ERROR)) {
            return "SchedulerError";
        }
        return has(kind -> kind == Cause.Kind.QUOTA) ? "QuotaExceeded" : "Unschedulable";
    }

    /** Whether a change anywhere, and not only on the node itself, may let the pod onto some node. */
    public boolean dependsOnCluster() {
        return has(Cause.Kind::isClusterWide);
    }

    public String message() {
        return !context.isEmpty() && obstacles.isEmpty() && nodesByCause.isEmpty()
                ? context
                : (context + " " + ownMessage()).strip();
    }

    private String ownMessage() {
        if (!obstacles.isEmpty()) {
            return "Berth cannot place this pod: " + String.join("; ", obstacles) + ".";
        }
        if (nodesByCause.isEmpty()) {
            return "0/0 nodes are available: the cluster has no nodes.";
        }
        List<Map.Entry<Cause, Integer>> causes = nodesByCause.entrySet().stream()
                .sorted(Map.Entry.<Cause, Integer>comparingByValue()
                        .reversed()
                        .thenComparing(entry -> entry.getKey().phrase()))
                .toList();
        StringJoiner text = new StringJoiner(", ", "0/" + nodes(causes) + " nodes are available: ", ".");
        causes.stream()
                .limit(CAUSES_SHOWN)
                .forEach(entry ->
                        text.add(entry.getValue() + " " + entry.getKey().phrase()));
        if (causes.size() > CAUSES_SHOWN) {
            text.add(nodes(causes.subList(CAUSES_SHOWN, causes.size())) + " for other causes");
        }
        return text.toString();
    }

    public boolean has(Predicate<Cause.Kind> wanted) {
        return nodesByCause.keySet().stream().map(Cause::kind).anyMatch(wanted);
    }

    private static int nodes(List<Map.Entry<Cause, Integer>> causes) {
        return causes.stream().mapToInt(Map.Entry::getValue).sum();
    }
}
