package dev.berth.app;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Capacities;
import dev.berth.core.place.Explanation;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Transitions;
import dev.berth.kube.Pods;
import dev.berth.ledger.client.Follower;
import dev.berth.schemas.Bound;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodEnded;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodObserved;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.SignalCleared;
import dev.berth.schemas.SignalRaised;
import java.io.PrintWriter;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;

/** Tells the demo's story from the committed events, as any consumer of the log could. */
public final class Narrator implements AutoCloseable {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("HH:mm:ss").withZone(ZoneId.systemDefault());

    private final PrintWriter out;
    private final Follower.Subscription subscription;
    private final ClusterState state;

    public Narrator(Follower follower, String cluster, PrintWriter out) {
        this.out = out;
        synchronized (this) {
            subscription = follower.subscribe(cluster, this::tell);
            state = ClusterState.of(subscription.rows());
        }
    }

    @Override
    public void close() {
        subscription.close();
    }

    private synchronized void tell(EventBatch batch) {
        for (Object event : batch.getEvents()) {
            String uid = Transitions.podOf(event);
            PodRow pod = uid == null ? null : state.pod(uid);
            Transitions.apply(state, event);
            if (pod != null && pod.getHolding() != null && (event instanceof Bound || event instanceof PodEnded)) {
                line(batch, event instanceof Bound ? "placed" : "freed", Pods.key(pod.getPod()), cards(pod));

            } else if (event instanceof PodObserved observed) {
                tellIfWaiting(batch, observed.getPod());
            } else if (event instanceof SignalRaised raised) {
                line(batch, "fault", requireNonNullElse(raised.getDevice(), raised.getNode()), raised.getReason());
            } else if (event instanceof SignalCleared cleared) {
                line(batch, "cleared", requireNonNullElse(cleared.getDevice(), cleared.getNode()), "takes pods again");
            }
        }
    }

    private void tellIfWaiting(EventBatch batch, PodFacts pod) {
        if (new Placer(state).place(Shape.of(state, pod)) instanceof Explanation explanation) {
            line(batch, "waiting", Pods.key(pod), explanation.message());
        }
    }

    private static String cards(PodRow pod) {
        Holding holding = requireNonNull(pod.getHolding());
        if (!pod.getPod().getClaims().isEmpty()) {
            return "the claim " + pod.getPod().getClaims().get(0).getName() + " on " + holding.getNode();
        }
        List<Grant> grants = holding.getGrants();
        if (holding.getCertainty() != Certainty.NAMED || grants.size() != 1) {
            return grants.size() + (grants.size() == 1 ? " whole GPU on " : " whole GPUs on ") + holding.getNode();
        }
        return grants.get(0).getAmounts().get(Capacities.MEMORY_MIB) + " MiB of "
                + grants.get(0).getDevice();
    }

    private void line(EventBatch batch, String verb, String subject, String detail) {
        out.printf("%s  %-7s  %-22s  %s%n", TIME.format(batch.getAt()), verb, subject, detail);
    }
}
