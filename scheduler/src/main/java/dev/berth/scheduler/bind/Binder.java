package dev.berth.scheduler.bind;

import dev.berth.core.Sources;
import dev.berth.core.state.NodeState;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.Remit;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.Holding;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.PodFacts;
import io.fabric8.kubernetes.api.model.Pod;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** Takes committed reservations from the placing loop, whose thread makes every call here. It starts paused. */
public final class Binder implements AutoCloseable {

    public interface Listener {
        void bound(Pod pod, String node);

        /** The reservation is about to be withdrawn, and placing the pod again at once would end the same way. */
        void refused(PodFacts pod, String node, String message);

        /** A command for the ledger. */
        void tell(SpecificRecord command);
    }

    private final ApiServer api;
    private final Mirror mirror;
    private final Workers workers;
    private final PodWrites writes;
    private final HandOff.Tools tools;
    private final Runnable unsubscribe;
    private final Map<String, Reservation> reservations = new HashMap<>();
    /** By name, the claims whose allocations are yet to be seen. All pods of a claim share its one write. */
    private final Map<String, ClaimBinding> unwritten = new HashMap<>();

    private final Map<String, ClaimRelease> releases = new HashMap<>();
    private final Map<String, HandOff> handOffs = new ConcurrentHashMap<>();
    private volatile boolean paused = true;

    public Binder(ApiServer api, Mirror mirror, Remit remit, Listener listener, MeterRegistry metrics) {
        this.api = api;
        this.mirror = mirror;
        workers = new Workers(() -> !paused && mirror.isLive());
        writes = new PodWrites(api, mirror, listener, metrics);
        Counter stalls = Counter.builder("berth.handoff.stalls")
                .description("Hand-offs that a node's kubelet and device plugin left waiting")
                .register(metrics);
        tools = new HandOff.Tools(api, mirror, writes, workers, listener, remit, new Pace(), stalls);
        unsubscribe = mirror.subscribe(new Triggers());
    }

    /** A repeat of the same attempt changes nothing. */
    public void carryOut(PodFacts pod, long attempt, Holding holding, List<ClaimPlan> claims) {
        Reservation known = reservations.get(pod.getUid());
        if (known != null && known.attempt() == attempt) {
            return;
        }
        Reservation reservation = new Reservation(
                pod, attempt, holding, claims.stream().map(this::bindingFor).toList());
        reservations.put(pod.getUid(), reservation);
        if (reservation.needsHandOff()) {
            handOffs.compute(holding.getNode(), (node, existing) -> {
                HandOff handOff = existing == null ? new HandOff(node, tools) : existing;
                handOff.add(reservation);
                return handOff;
            });
        } else {
            workers.task(() -> bindDirectly(reservation)).trigger();
        }
    }

    /** Gives the reservation back, unless its pod turns out to be bound. */
    public void abort(String uid, String reason) {
        Reservation reservation = reservations.get(uid);
        if (reservation != null) {
            reservation.abort(reason);
            poke(reservation.holding().getNode());
        }
    }

    /** The ledger no longer shows a reservation for the pod. */
    public void forget(String uid) {
        Reservation reservation = reservations.remove(uid);
        if (reservation != null && !reservation.isClosed()) {
            reservation.close();
            poke(reservation.holding().getNode());
        }
    }

    /** Takes the claim's committed row, or null if it is gone. */
    public void claimChanged(String name, @Nullable ClaimRow row) {
        ClaimHolding holding = row == null ? null : row.getHolding();
        if (holding == null || holding.getAllocated() || holding.getAbandoned()) {
            Optional.ofNullable(unwritten.remove(name)).ifPresent(ClaimBinding::revoke);
        }
        Optional.ofNullable(releases.remove(name)).ifPresent(ClaimRelease::close);
        if (row != null && holding != null && holding.getAbandoned()) {
            ClaimRelease release = new ClaimRelease(api, mirror, row);
            releases.put(name, release);
            workers.task(release::step).trigger();
        }
    }

    public void pause() {
        paused = true;
    }

    /** Looks afresh at each of Berth's HAMi nodes, since any of them may be in the middle of a hand-off. */
    public void resume(List<NodeState> nodes) {
        for (NodeState node : nodes) {
            NodeFacts facts = node.facts();
            if (node.signals().containsKey(Sources.HAND_OFF)) {
                handOff(node.name()).inheritStall();
            } else if (node.lists() && facts != null && facts.getManaged()) {
                handOff(node.name());
            }
        }
        paused = false;
        handOffs.values().forEach(HandOff::trigger);
    }

    @Override
    public void close() {
        unsubscribe.run();
        workers.close();
    }

    private @Nullable Duration bindDirectly(Reservation reservation) {
        boolean later = !reservation.isClosed() && writes.settle(reservation, pod -> pod) == PodWrites.Result.LATER;
        return later ? reservation.untilRetry() : null;
    }

    private ClaimBinding bindingFor(ClaimPlan plan) {
        return plan.isUnwritten()
                ? unwritten.computeIfAbsent(plan.name(), name -> new ClaimBinding(plan))
                : new ClaimBinding(plan);
    }

    private HandOff handOff(String node) {
        return handOffs.computeIfAbsent(node, name -> new HandOff(name, tools));
    }

    private void poke(@Nullable String node) {
        HandOff handOff = node == null ? null : handOffs.get(node);
        if (handOff != null) {
            handOff.trigger();
        }
    }

    private final class Triggers implements Mirror.Listener {
        @Override
        public void podChanged(Pod pod) {
            poke(Pods.nodeOf(pod));
        }

        @Override
        public void nodeChanged(String name) {
            poke(name);
            if (mirror.isLive() && mirror.node(name) == null) {
                handOffs.computeIfPresent(name, (unused, handOff) -> handOff.retireIfIdle() ? null : handOff);
            }
        }
    }
}
