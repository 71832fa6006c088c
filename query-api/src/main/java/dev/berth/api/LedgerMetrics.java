package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.ledger.client.FollowedCluster;
import dev.berth.ledger.client.Follower;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/** Gauges over committed state. They are read anew at each scrape, so no series outlives what it counts. */
final class LedgerMetrics {
    private static final long MIB = 1L << 20;

    /** One cluster's figures, from one pass over its devices. */
    private static final class Totals {
        private final ClusterItem cluster;

        /** Partitions overlap, so those of one pool and counter set count as their largest. */
        private final Map<String, Long> largestPartitions = new HashMap<>();

        private long unhealthy;
        private long conflicts;
        private long memoryMiB;
        private long memoryUsedMiB;
        private long allocations;

        Totals(FollowedCluster followed) {
            cluster = ClusterItem.of(followed);
            for (NodeState node : followed.state().nodes().values()) {
                for (DeviceState device : node.devices().values()) {
                    if (!device.isDuplicate()) {
                        add(DeviceItem.of(followed.name(), followed.state(), device), device);
                    }
                }
                allocations += Holder.on(followed.state(), node).size();
            }
            memoryMiB += largestPartitions.values().stream()
                    .mapToLong(Long::longValue)
                    .sum();
        }

        private void add(DeviceItem item, DeviceState device) {
            unhealthy += item.healthy() ? 0 : 1;
            conflicts += item.conflict() ? 1 : 0;
            memoryUsedMiB += item.memoryUsedMiB();
            if (device.counterSet() != null) {
                largestPartitions.merge(device.counterSet(), item.memoryMiB(), Math::max);
            } else {
                memoryMiB += item.memoryMiB();
            }
        }
    }

    private final MeterRegistry registry;
    private final Map<MultiGauge, ToLongFunction<Totals>> gauges = new LinkedHashMap<>();

    LedgerMetrics(MeterRegistry registry) {
        this.registry = registry;
        gauge("berth.devices", "Devices in the ledger", totals -> totals.cluster.devices());
        gauge(
                "berth.devices.unhealthy",
                "Devices with a signal raised on them or their node",
                totals -> totals.unhealthy);
        gauge("berth.devices.conflicted", "Devices that running pods overbook", totals -> totals.conflicts);
        gauge("berth.gpu.memory.bytes", "Memory of all devices", totals -> totals.memoryMiB * MIB);
        gauge("berth.gpu.memory.allocated.bytes", "Device memory that pods hold", totals -> totals.memoryUsedMiB * MIB);
        gauge("berth.allocations", "Pods, and claims without a pod, that hold devices", totals -> totals.allocations);
        gauge("berth.pending.pods", "Pods that wait for a place", totals -> totals.cluster.pendingPods());
        gauge(
                "berth.reconciled",
                "1 while the ledger's view of the cluster is whole",
                totals -> totals.cluster.reconciled() ? 1 : 0);
        gauge("berth.stale", "1 while the cluster's ingest is silent", totals -> totals.cluster.stale() ? 1 : 0);
        gauge("berth.ledger.sequence", "The number of the last committed event", totals -> totals.cluster.sequence());
        gauge(
                "berth.last.seen.timestamp.seconds",
                "When ingest last had live watches",
                totals -> requireNonNullElse(totals.cluster.lastSeen(), Instant.EPOCH)
                        .getEpochSecond());
    }

    synchronized void refresh(Follower follower) {
        List<Totals> all = follower.read(
                clusters -> clusters.values().stream().map(Totals::new).toList());
        gauges.forEach((gauge, figure) -> gauge.register(
                all.stream()
                        .<MultiGauge.Row<?>>map(totals -> MultiGauge.Row.of(
                                Tags.of("cluster", totals.cluster.name()), figure.applyAsLong(totals)))
                        .toList(),
                true));
    }

    private void gauge(String name, String description, ToLongFunction<Totals> figure) {
        gauges.put(MultiGauge.builder(name).description(description).register(registry), figure);
    }
}
