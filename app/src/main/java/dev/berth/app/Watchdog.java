package dev.berth.app;

import static java.util.Objects.requireNonNull;

import dev.berth.core.place.Adoption;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.ledger.client.Follower;
import dev.berth.schemas.Adopted;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.GapClosed;
import dev.berth.schemas.GapOpened;
import dev.berth.schemas.Holding;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.PodRow;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Speaks up about pods that Berth did not place: shares that it would have sized otherwise, and a rival on its nodes. */
final class Watchdog implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Watchdog.class);

    private final Follower follower;
    private final Target target;
    private final Counter mismatches;
    private final Counter rivals;
    private final Follower.Subscription subscription;
    private boolean reconciled;

    Watchdog(Follower follower, Target target, MeterRegistry metrics) {
        this.follower = follower;
        this.target = target;
        mismatches = Counter.builder("berth.adopted.mismatches")
                .description("Adopted pods whose amounts Berth would have resolved differently")
                .register(metrics);
        rivals = Counter.builder("berth.foreign.placements")
                .description("Shares that something else placed on Berth's nodes while it ran")
                .register(metrics);
        subscription = follower.subscribe(target.id().name(), this::inspect);
    }

    @Override
    public void close() {
        subscription.close();
    }

    private void inspect(EventBatch batch) {
        for (Object event : batch.getEvents()) {
            if (event instanceof GapOpened || event instanceof GapClosed) {
                reconciled = event instanceof GapClosed;
            } else if (event instanceof Adopted adopted) {
                inspect(
                        follower.read(clusters ->
                                requireNonNull(clusters.get(batch.getCluster())).state()),
                        adopted);
            }
        }
    }

    /** On the follower's own thread, so the state holds still. */
    private void inspect(ClusterState state, Adopted adopted) {
        Holding holding = adopted.getHolding();
        PodRow row = state.pod(adopted.getUid());
        NodeState node = state.node(holding.getNode());
        if (row == null
                || node == null
                || !node.lists()
                || row.getPod().getDemand().getAsks().isEmpty()) {
            return;
        }
        String difference = Adoption.difference(node, row.getPod(), holding);
        if (difference != null) {
            mismatches.increment();
            LOG.warn("Pod {}: {}", Pods.key(row.getPod()), difference);
        }
        NodeFacts facts = node.facts();
        if (reconciled && !target.observeOnly() && facts != null && facts.getManaged()) {
            rivals.increment();
            LOG.warn(
                    "Pod {} (schedulerName {}) was put on {} by something other than Berth. Two schedulers on one node can overbook its cards: stop the other, or keep them apart with --node-selector",
                    Pods.key(row.getPod()),
                    Unreadable.quote(row.getPod().getSchedulerName()),
                    node.name());
        }
    }
}
