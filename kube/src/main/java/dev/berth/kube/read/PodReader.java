package dev.berth.kube.read;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Demands;
import dev.berth.core.Limits;
import dev.berth.kube.Catalog;
import dev.berth.kube.Pods;
import dev.berth.kube.Remit;
import dev.berth.kube.Unreadable;
import dev.berth.kube.dra.ClaimReader;
import dev.berth.kube.gang.GangMembers;
import dev.berth.kube.hami.HamiGrants;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Demand;
import dev.berth.schemas.DeviceChoice;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.Packing;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.TaintToleration;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the pods that matter to the ledger: those on a node, whoever put them there, and those that wait for Berth. */
public final class PodReader {
    private final Remit remit;
    private final Catalog catalog;
    private final Set<String> shareResources;

    public PodReader(Remit remit, Catalog catalog) {
        this.remit = remit;
        this.catalog = catalog;
        this.shareResources = remit.hami().shareResources();
    }

    public boolean matters(Pod pod) {
        return Pods.nodeOf(pod) == null ? Pods.awaitsNode(pod) && remit.serves(pod) : !Pods.isFinished(pod);
    }

    /** Whether a change in the cluster's storage objects can still change what is read of the pod. */
    public boolean awaitsStorage(Pod pod) {
        return Volumes.claimKeys(pod).stream()
                .anyMatch(claim -> Pods.nodeOf(pod) == null || Volumes.boundVolume(catalog, claim) == null);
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
        List<String> obstacles = new ArrayList<>(DeviceRequests.problems(pod, remit.hami()));
        obstacles.addAll(UnbuiltConstraints.of(pod, remit.hami()));
        Demand demand = new Demand(
                PodResources.of(pod, shareResources),
                DeviceRequests.asks(pod, remit.hami()),
                Affinities.nodes(pod),
                tolerations(pod.getSpec()),
                Exclusives.of(pod),
                Affinities.attractions(pod),
                Affinities.repulsions(pod),
                Affinities.spread(pod),
                Volumes.of(pod, catalog, obstacles),
                Affinities.preferences(pod),
                obstacles);
        return observe(pod, facts(pod, pod.getMetadata().getLabels(), demand));
    }

    /** For a pod that cannot be recorded whole: it is never placed, but if it runs, it is charged. */
    public Observation reduced(Pod pod, String problem) {
        DeviceChoice any = new DeviceChoice(List.of(), "", false, Packing.DEFAULT);
        List<Ask> asks = DeviceRequests.asks(pod, remit.hami()).stream()
                .limit(Limits.DEVICES_PER_POD)
                .map(ask -> new Ask(
                        ask.getContainer(),
                        ask.getResource(),
                        ask.getCount(),
                        ask.getAmounts(),
                        ask.getPercents(),
                        ask.getPassing(),
                        any))
                .toList();
        Map<String, Long> resources = PodResources.of(pod, shareResources);
        resources
                .keySet()
                .removeIf(name -> name.contains("/")
                        && asks.stream().noneMatch(ask -> ask.getResource().equals(name)));
        Demand demand = Demands.plain(resources, asks, List.of(problem));
        return new Observation(observe(pod, facts(pod, Map.of(), demand)).command(), problem);
    }

    private Observation observe(Pod pod, PodFacts facts) {
        String node = Pods.nodeOf(pod);
        if (node == null) {
            List<String> obstacles = facts.getDemand().getObstacles();
            String problem = obstacles.isEmpty() ? null : String.join("; ", obstacles) + ". It stays pending";
            return new Observation(new ObservePod(facts, null, null), problem);
        }
        try {
            return new Observation(
                    new ObservePod(
                            facts, node, HamiGrants.read(pod, facts.getDemand().getAsks(), remit.hami())),
                    null);
        } catch (Unreadable e) {
            return new Observation(
                    new ObservePod(facts, node, null),
                    e.getMessage() + ". Unless the ledger already knows its cards, " + node
                            + " takes no new GPU pods while it runs");
        }
    }

    private static PodFacts facts(Pod pod, Map<String, String> labels, Demand demand) {
        ObjectMeta metadata = pod.getMetadata();
        return new PodFacts(
                metadata.getUid(),
                metadata.getNamespace(),
                metadata.getName(),
                requireNonNullElse(pod.getSpec().getSchedulerName(), ""),
                Instant.parse(metadata.getCreationTimestamp()),
                requireNonNullElse(pod.getSpec().getPriority(), 0),
                labels,
                metadata.getDeletionTimestamp() != null,
                demand,
                ClaimReader.usesOf(pod),
                GangMembers.of(pod),
                GangMembers.mayPreempt(pod),
                GangMembers.isEvictable(pod));
    }

    private static List<TaintToleration> tolerations(PodSpec spec) {
        return spec.getTolerations().stream()
                .flatMap(each -> Stream.ofNullable(
                        Selectors.toleration(each.getKey(), each.getOperator(), each.getValue(), each.getEffect())))
                .toList();
    }
}
