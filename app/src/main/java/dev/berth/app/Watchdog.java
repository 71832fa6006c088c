package dev.berth.app;

import static java.util.Objects.requireNonNull;

import dev.berth.core.place.Adoption;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.core.state.Transitions;
import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.ledger.client.Follower;
import dev.berth.schemas.Adopted;
import dev.berth.schemas.ClaimAllocated;
import dev.berth.schemas.ClaimFreed;
import dev.berth.schemas.ClaimRemoved;
import dev.berth.schemas.ClaimReserved;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.GapClosed;
import dev.berth.schemas.GapOpened;
import dev.berth.schemas.Holding;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.PodRow;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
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

    /** The claims that hold something, so that an allocation which comes from nowhere stands out. */
    private final Set<String> heldClaims = ConcurrentHashMap.newKeySet();

    private boolean reconciled;

    Watchdog(Follower follower, Target target, MeterRegistry metrics) {
        this.follower = follower;
        this.target = target;
        mismatches = Counter.builder("berth.adopted.mismatches")
                .description("Adopted pods whose amounts Berth would have resolved differently")
                .register(metrics);
        rivals = Counter.builder("berth.foreign.placements")
                .description("Shares and claims that something else placed on Berth's nodes while it ran")
                .register(metrics);
        subscription = follower.subscribe(target.id().name(), this::inspect);
        subscription.rows().forEach(row -> {
            if (row instanceof ClaimRow claim && claim.getHolding() != null) {
                heldClaims.add(claim.getClaim().getName());
            }
        });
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
                inspect(stateOf(batch), adopted);
            } else if (event instanceof ClaimReserved reserved) {
                heldClaims.add(reserved.getClaim());
            } else if (event instanceof ClaimAllocated allocated) {
                inspect(stateOf(batch), allocated);
            } else if (event instanceof ClaimFreed || event instanceof ClaimRemoved) {
                heldClaims.remove(Transitions.claimOf(event));
            }
        }
    }

    private ClusterState stateOf(EventBatch batch) {
        return follower.read(
                clusters -> requireNonNull(clusters.get(batch.getCluster())).state());
    }

    private void inspect(ClusterState state, ClaimAllocated allocated) {
        NodeState node = state.node(allocated.getHolding().getNode());
        NodeFacts facts = node == null ? null : node.facts();
        if (heldClaims.add(allocated.getClaim())
                && reconciled
                && !target.observeOnly()
                && (facts == null || facts.getManaged())) {
            rivals.increment();
            LOG.warn(
                    "ResourceClaim {} was allocated by something other than Berth. Two schedulers can give one device to two claims: send all pods with claims to one, or keep them apart with --node-selector",
                    allocated.getClaim());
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
