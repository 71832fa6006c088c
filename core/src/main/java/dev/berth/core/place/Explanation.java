package dev.berth.core.place;

import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Why a pod fits nowhere: its own obstacles or, if it has none, how many nodes each cause rules out. */
public record Explanation(List<String> obstacles, Map<Cause, Integer> nodesByCause) implements Outcome {
    private static final int CAUSES_SHOWN = 12;

    /** Autoscalers buy nodes for unschedulable pods, so they must not hear of those that no node would take. */
    public boolean anotherNodeCouldHelp() {
        return obstacles.isEmpty();
    }

    public String message() {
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

    private static int nodes(List<Map.Entry<Cause, Integer>> causes) {
        return causes.stream().mapToInt(Map.Entry::getValue).sum();
    }
}
