package dev.berth.api;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Attributes;
import dev.berth.core.Capacities;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.ledger.client.FollowedCluster;
import dev.berth.ledger.client.Follower;
import dev.berth.schemas.Device;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.QuotaLimit;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/** The gauges of HAMi's scheduler under the names that it has used since 2.9, so that its dashboards keep working. */
record HamiMetrics(Follower follower) implements MultiCollector {
    private static final double MIB = 1 << 20;

    /** Read under the follower's lock, which is then free while the series are built. */
    private record Card(String cluster, String node, Device device, long memoryUsedMiB, long coresUsed, long sharers) {}

    private record Quota(String cluster, String namespace, QuotaLimit limit, long used) {}

    private record Tenant(String cluster, PodFacts pod, Holding holding) {}

    private record Reading(List<Card> cards, List<Tenant> holders, List<Quota> quotas) {}

    private static final class Series {
        private final Map<String, GaugeSnapshot.Builder> gauges = new HashMap<>();

        void add(String name, Labels labels, double value) {
            gauges.computeIfAbsent(name, unused -> GaugeSnapshot.builder().name("hami_" + name))
                    .dataPoint(new GaugeDataPointSnapshot(value, labels, null));
        }
    }

    @Override
    public MetricSnapshots collect() {
        Reading reading = new Reading(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        follower.read(clusters -> {
            clusters.values().forEach(cluster -> read(cluster, reading));
            return reading;
        });
        Series series = new Series();
        reading.cards().forEach(card -> add(series, card));
        // While a list is being taken in, a pod and its successor of the same name can both be held.
        Map<Labels, long[]> shares = new HashMap<>();
        reading.holders().forEach(holder -> sum(holder, shares));
        shares.forEach((labels, amounts) -> {
            series.add("vgpu_memory_allocated_bytes", labels, amounts[0] * MIB);
            series.add("vgpu_core_allocated_ratio", labels, (double) amounts[1]);
        });
        for (Quota quota : reading.quotas()) {
            Labels labels = labels(
                    quota.cluster(),
                    "namespace",
                    quota.namespace(),
                    "quota_name",
                    quota.limit().getLabel());
            series.add("resource_quota_limit", labels, (double) quota.limit().getAmount());
            series.add(
                    "resource_quota_used",
                    labels.add("limit", Long.toString(quota.limit().getAmount())),
                    (double) quota.used());
        }
        return new MetricSnapshots(series.gauges.values().stream()
                .<MetricSnapshot>map(GaugeSnapshot.Builder::build)
                .toList());
    }

    private static void read(FollowedCluster cluster, Reading reading) {
        ClusterState state = cluster.state();
        for (NodeState node : state.nodes().values()) {
            if (node.lists()) {
                node.devices().values().stream()
                        .filter(card -> !card.isPooled())
                        .forEach(card -> reading.cards()
                                .add(new Card(
                                        cluster.name(),
                                        node.name(),
                                        card.device(),
                                        card.used(Capacities.MEMORY_MIB),
                                        card.used(Capacities.CORES),
                                        card.used(Capacities.SLOTS))));
                node.holders()
                        .values()
                        .forEach(row -> reading.holders()
                                .add(new Tenant(cluster.name(), row.getPod(), requireNonNull(row.getHolding()))));
            }
        }
        // HAMi has one series for each namespace and resource. Of several quotas, the tightest is the one that holds.
        Map<List<String>, Quota> tightest = new HashMap<>();
        state.fixtures()
                .quotas()
                .forEach(quota -> quota.getLimits()
                        .forEach(limit -> tightest.merge(
                                List.of(quota.getNamespace(), limit.getLabel()),
                                new Quota(
                                        cluster.name(),
                                        quota.getNamespace(),
                                        limit,
                                        state.usage().of(quota.getNamespace(), limit)),
                                BinaryOperator.minBy(Comparator.comparingLong(
                                        each -> each.limit().getAmount())))));
        reading.quotas().addAll(tightest.values());
    }

    private static void add(Series series, Card card) {
        Map<String, String> attributes = card.device().getAttributes();
        Labels labels = labels(
                card.cluster(),
                "node",
                card.node(),
                "device_uuid",
                card.device().getId(),
                "device_index",
                attributes.getOrDefault(Attributes.INDEX, "0"),
                "device_type",
                attributes.getOrDefault(Attributes.MODEL, ""));
        long memoryMiB = card.device().getCapacity().getOrDefault(Capacities.MEMORY_MIB, 0L);
        long cores = card.device().getCapacity().getOrDefault(Capacities.CORES, 0L);
        Labels withCores = labels.add("device_cores", Long.toString(cores));
        series.add("gpu_memory_limit_bytes", labels, memoryMiB * MIB);
        series.add("gpu_core_limit_ratio", labels, (double) cores);
        series.add("gpu_memory_allocated_bytes", withCores, card.memoryUsedMiB() * MIB);
        series.add("gpu_core_allocated_ratio", labels, (double) card.coresUsed());
        series.add("gpu_shared_count", labels, (double) card.sharers());
        series.add(
                "node_gpu_overview",
                withCores.add("device_memory_limit", Long.toString(memoryMiB)),
                card.memoryUsedMiB() * MIB);
        series.add(
                "node_gpu_memory_allocated_ratio",
                labels,
                memoryMiB == 0 ? 0 : (double) card.memoryUsedMiB() / memoryMiB);
    }

    private static void sum(Tenant holder, Map<Labels, long[]> shares) {
        for (Grant grant : holder.holding().getGrants()) {
            Labels labels = labels(
                    holder.cluster(),
                    "namespace",
                    holder.pod().getNamespace(),
                    "node",
                    holder.holding().getNode(),
                    "pod",
                    holder.pod().getName(),
                    "container_index",
                    Integer.toString(grant.getContainer()),
                    "device_uuid",
                    grant.getDevice());
            long[] amounts = shares.computeIfAbsent(labels, unused -> new long[2]);
            amounts[0] += grant.getAmounts().getOrDefault(Capacities.MEMORY_MIB, 0L);
            amounts[1] += grant.getAmounts().getOrDefault(Capacities.CORES, 0L);
        }
    }

    private static Labels labels(String cluster, String... pairs) {
        return Labels.of(Stream.concat(Stream.of("cluster", cluster, "zone", "vGPU"), Stream.of(pairs))
                .toArray(String[]::new));
    }
}
