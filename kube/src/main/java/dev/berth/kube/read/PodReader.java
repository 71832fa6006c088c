package dev.berth.kube.read;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Limits;
import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.kube.hami.HamiDecision;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Demand;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.Repulsion;
import dev.berth.schemas.TaintToleration;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Toleration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads the pods that matter to the ledger: those on a node, whoever put them there, and those that wait for Berth. */
public final class PodReader {
    private final String schedulerName;

    public PodReader(String schedulerName) {
        this.schedulerName = schedulerName;
    }

    public boolean matters(Pod pod) {
        return Pods.nodeOf(pod) == null
                ? Pods.awaitsNode(pod) && schedulerName.equals(pod.getSpec().getSchedulerName())
                : !Pods.isFinished(pod);
    }

    /** For a pod that is gone, or no longer {@link #matters}. */
    public static EndReason endOf(@Nullable Pod pod) {
        return switch (pod == null ? "" : Pods.phase(pod)) {
            case "Succeeded" -> EndReason.SUCCEEDED;
            case "Failed" -> EndReason.FAILED;
            default -> EndReason.DELETED;
        };
    }

    public Observation read(Pod pod) {
        List<String> obstacles = new ArrayList<>();
        List<Ask> asks = HamiRequests.read(pod, obstacles);
        obstacles.addAll(UnbuiltConstraints.of(pod, asks));
        PodSpec spec = pod.getSpec();
        Demand demand = new Demand(PodResources.of(pod), asks, spec.getNodeSelector(), tolerations(spec), obstacles);
        return observe(pod, facts(pod, pod.getMetadata().getLabels(), demand, Repulsions.of(pod)));
    }

    /** For a pod that cannot be recorded whole: it is never placed, but if it runs, it is charged. */
    public Observation reduced(Pod pod, String problem) {
        List<Ask> asks = HamiRequests.read(pod, new ArrayList<>());
        Map<String, Long> resources = PodResources.of(pod);
        resources.keySet().retainAll(Set.of("pods", "cpu", "memory", "ephemeral-storage", HamiRequests.GPU));
        Demand demand = new Demand(
                resources, asks.stream().limit(Limits.DEVICES_PER_POD).toList(), Map.of(), List.of(), List.of(problem));
        return new Observation(
                observe(pod, facts(pod, Map.of(), demand, List.of())).command(), problem);
    }

    private static Observation observe(Pod pod, PodFacts facts) {
        String node = Pods.nodeOf(pod);
        if (node == null) {
            List<String> obstacles = facts.getDemand().getObstacles();
            String problem = obstacles.isEmpty() ? null : String.join("; ", obstacles) + ". It stays pending";
            return new Observation(new ObservePod(facts, null, null), problem);
        }
        try {
            return new Observation(
                    new ObservePod(
                            facts,
                            node,
                            HamiDecision.read(pod, facts.getDemand().getAsks())),
                    null);
        } catch (Unreadable e) {
            return new Observation(
                    new ObservePod(facts, node, null),
                    e.getMessage() + ". Unless the ledger already knows its cards, " + node
                            + " takes no new GPU pods while it runs");
        }
    }

    private static PodFacts facts(Pod pod, Map<String, String> labels, Demand demand, List<Repulsion> repulsions) {
        ObjectMeta metadata = pod.getMetadata();
        return new PodFacts(
                metadata.getUid(),
                metadata.getNamespace(),
                metadata.getName(),
                requireNonNullElse(pod.getSpec().getSchedulerName(), ""),
                Instant.parse(metadata.getCreationTimestamp()),
                requireNonNullElse(pod.getSpec().getPriority(), 0),
                labels,
                demand,
                repulsions);
    }

    /** The numeric operators Gt and Lt are left out, so they tolerate nothing. */
    private static List<TaintToleration> tolerations(PodSpec spec) {
        List<TaintToleration> tolerations = new ArrayList<>();
        for (Toleration toleration : spec.getTolerations()) {
            String operator = requireNonNullElse(toleration.getOperator(), "Equal");
            if (operator.equals("Equal") || operator.equals("Exists")) {
                tolerations.add(new TaintToleration(
                        requireNonNullElse(toleration.getKey(), ""),
                        operator.equals("Exists") ? null : requireNonNullElse(toleration.getValue(), ""),
                        requireNonNullElse(toleration.getEffect(), "")));
            }
        }
        return tolerations;
    }
}
