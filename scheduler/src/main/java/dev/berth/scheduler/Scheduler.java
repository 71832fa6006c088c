package dev.berth.scheduler;

import dev.berth.core.place.Cause;
import dev.berth.core.place.Explanation;
import dev.berth.core.place.Peers;
import dev.berth.core.plan.Choice;
import dev.berth.core.plan.Planner;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Fixtures;
import dev.berth.core.state.NodeState;
import dev.berth.core.state.Transitions;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.Remit;
import dev.berth.ledger.client.Follower;
import dev.berth.ledger.client.Session;
import dev.berth.scheduler.bind.Binder;
import dev.berth.scheduler.bind.ClaimPlan;
import dev.berth.schemas.AbandonClaim;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.FixtureObserved;
import dev.berth.schemas.FixtureRemoved;
import dev.berth.schemas.GapOpened;
import dev.berth.schemas.Holding;
import dev.berth.schemas.Place;
import dev.berth.schemas.PlaceGang;
import dev.berth.schemas.PlacementRejected;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Promise;
import io.fabric8.kubernetes.api.model.Pod;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The placing loop. One thread follows committed events, proposes placements, and passes acceptances to the binder. */
public final class Scheduler implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Scheduler.class);

    /** Pods tried between two looks at the inbox, which may hold a more urgent one. */
    private static final int TRIES_PER_ROUND = 512;

    private static final int UNANSWERED_MAX = 4096;
    private static final Duration CHORES = Duration.ofSeconds(1);

    private static final Duration DEFERRED_POLL = Duration.ofMillis(10);

    private final Session session;
    private final BlockingQueue<Runnable> inbox = new LinkedBlockingQueue<>();
    private final List<SpecificRecord> outbox = new ArrayList<>();
    private final Refusals refusals = new Refusals();
    private final Follower.Subscription subscription;
    private final View view;
    private final Reporter reporter;
    private final PendingQueue queue;
    private final Binder binder;
    private final Evictor evictor;
    private final RoomKeeper rooms;
    private final FaultNotices notices;
    private final @Nullable GroupPhases phases;
    private final Counter rejections;
    private final Timings timings;
    private boolean reconciled;

    private long choresAt = System.nanoTime();

    public Scheduler(Session session, ApiServer api, Mirror mirror, Remit remit, MeterRegistry metrics) {
        this.session = session;
        rejections = Counter.builder("berth.placements.rejected")
                .description("Proposals that the ledger turned down because the cluster had changed")
                .register(metrics);
        timings = new Timings(metrics);
        subscription = session.subscribe(batch -> inbox.add(() -> onBatch(batch)));
        view = new View(ClusterState.of(subscription.rows()));
        reporter = new Reporter(api, mirror);
        Planner planner = new Planner(view.state());
        queue = new PendingQueue(view.state(), planner, this::onWaiting);
        evictor = new Evictor(api, mirror, (uid, reason) -> inbox.add(() -> evictionRefused(uid, reason)));
        rooms = new RoomKeeper(view.state(), planner, remit.policies(), outbox::add, evictor, InstantSource.system());
        notices = new FaultNotices(view.state(), reporter);
        phases = remit.schedulerNames().contains(GroupPhases.SCHEDULER) ? new GroupPhases(api, mirror) : null;
        binder = new Binder(api, mirror, remit, new Outcomes(), metrics);
    }

    /** Runs until it is interrupted or its session is superseded. */
    public void run() throws InterruptedException {
        view.state()
                .claims()
                .all()
                .forEach(row -> binder.claimChanged(row.getClaim().getName(), row));
        view.state().pods().stream().map(row -> row.getPod().getUid()).toList().forEach(this::track);
        while (true) {
            react();
            for (int i = 0; i < TRIES_PER_ROUND && canPropose(); i++) {
                propose(queue.tryNext());
            }
            if (reconciled) {
                rooms.serve(queue);
            }
            session.send(outbox);
            outbox.clear();
            Runnable news = inbox.poll(idleTime().toMillis(), TimeUnit.MILLISECONDS);
            for (; news != null; news = inbox.poll()) {
                news.run();
            }
        }
    }

    @Override
    public void close() {
        subscription.close();
        binder.close();
        evictor.close();
        if (phases != null) {
            phases.close();
        }
        reporter.close();
    }

    private void propose(List<Choice> choices) {
        List<Place> places = new ArrayList<>();
        for (Choice choice : choices) {
            places.add(view.propose(choice.pod().getUid(), choice.fit()));
            reporter.forget(choice.pod().getUid());
        }
        if (!places.isEmpty()) {
            outbox.add(places.size() == 1 ? places.get(0) : new PlaceGang(places));
        }
    }

    private Duration idleTime() {
        if (canPropose()) {
            return Duration.ZERO;
        }
        return reconciled && (queue.hasDeferredWork() || rooms.hasDeferredWork()) ? DEFERRED_POLL : CHORES;
    }

    private void evictionRefused(String claimant, String reason) {
        rooms.giveUp(claimant, reason);
    }

    private boolean canPropose() {
        return reconciled && queue.hasReady() && view.unanswered() < UNANSWERED_MAX;
    }

    private void onBatch(EventBatch batch) {

        timings.read(batch);
        batch.getEvents().forEach(this::onEvent);
    }

    private void onEvent(Object event) {
        view.apply(event);
        rooms.read(event);
        notices.read(event);
        String uid = Transitions.podOf(event);
        if (uid != null) {
            track(uid);
        }
        for (String claim : view.takeChangedClaims()) {
            binder.claimChanged(claim, view.committedClaim(claim));
            List.copyOf(view.state().claims().waitersOf(claim)).forEach(this::track);
        }
        if (reshapesPods(event)) {
            view.state().pods().stream()
                    .filter(row -> row.getHolding() == null)
                    .map(PodRow::getPod)
                    .filter(pod -> !pod.getClaims().isEmpty() || pod.getLabels().containsKey(Peers.APP))
                    .toList()
                    .forEach(pod -> track(pod.getUid()));
        } else if (event instanceof PlacementRejected) {
            rejections.increment();
        } else if (event instanceof GapOpened) {
            reconciled = false;
            binder.pause();
        }
    }

    private static boolean reshapesPods(Object event) {
        return (event instanceof FixtureObserved observed
                        && Fixtures.shapesPods(observed.getFixture().getKey()))
                || (event instanceof FixtureRemoved removed && Fixtures.shapesPods(removed.getKey()));
    }

    private void onWaiting(PodFacts pod, Explanation explanation) {
        if ((!pod.getClaims().isEmpty() || pod.getMember() != null)
                && !explanation.obstacles().isEmpty()) {
            reporter.waitingBriefly(pod, explanation);
        } else {
            reporter.waiting(pod, explanation);
        }
        if (explanation.has(kind -> kind == Cause.Kind.CLAIM_REACH)) {
            // The ledger grants this only for a claim that no placed pod uses.
            view.state().claims().of(pod).stream()
                    .filter(row -> row.getHolding() != null
                            && row.getHolding().getReach() != null
                            && view.state()
                                    .claims()
                                    .holdersOf(row.getClaim().getName())
                                    .isEmpty())
                    .forEach(row -> outbox.add(new AbandonClaim(row.getClaim().getName(), row.getAttempt())));
        }
    }

    /** Puts the pod where its row says it belongs: with the queue, with the binder, or with neither. */
    private void track(String uid) {
        PodRow row = view.state().pod(uid);
        Holding holding = row == null ? null : row.getHolding();
        queue.remove(uid);
        if (row == null || (holding != null && holding.getBound())) {
            binder.forget(uid);
            reporter.forget(uid);
            refusals.forget(uid);
            timings.forget(uid);
        } else if (holding == null) {
            timings.waiting(uid);
            binder.forget(uid);
            Promise promise = row.getPromise();
            reporter.nominate(uid, promise != null && promise.getEvicts() ? promise.getNode() : null);
            if (!refusals.isResting(uid)) {
                queue.add(refusals.steeredAway(row.getPod()));
            }
        } else if (!view.isProposed(uid)) {
            binder.carryOut(row.getPod(), row.getAttempt(), holding, claimPlans(row.getPod()));
        }
    }

    private List<ClaimPlan> claimPlans(PodFacts pod) {
        return pod.getClaims().stream()
                .map(use -> ClaimPlan.of(
                        use.getName(),
                        view.committedClaim(use.getName()),
                        view.state().pools()))
                .toList();
    }

    private void react() {
        session.header(); // Throws once another scheduler has taken over.
        ClusterState state = view.state();
        if (!state.header().getSynced()) {
            return;
        }
        View.News news = view.takeNews();
        queue.reconsider(news);
        // A reservation can wait long for its hand-off, or outlive a restart, and its node may change meanwhile.
        for (NodeState node : reconciled && !news.pools() ? news.nodes() : state.nodeList()) {
            view.lapsedReservations(node)
                    .forEach((uid, cause) ->
                            binder.abort(uid, "node " + node.name() + " is now among those " + cause.phrase()));
        }
        if (!reconciled) {
            reconciled = true;
            binder.resume(state.nodeList());
        }
        rooms.review();
        if (System.nanoTime() - choresAt > CHORES.toNanos()) {
            choresAt = System.nanoTime();
            queue.refreshReasons();
            reporter.tellLastingWaits();
            notices.send();
            refusals.takeDue().forEach(this::track);
        }
    }

    /** Called on the binder's threads. */
    private final class Outcomes implements Binder.Listener {
        @Override
        public void bound(Pod pod, String node) {
            timings.bound(Pods.uid(pod));
            reporter.scheduled(pod, node);
        }

        @Override
        public void refused(PodFacts pod, String node, String message) {
            inbox.add(() -> {
                if (view.state().pod(pod.getUid()) != null) {
                    refusals.add(pod.getUid(), node);
                    reporter.waiting(pod, new Explanation(List.of(message), Map.of()));
                }
            });
            LOG.warn("Pod {}: {}", Pods.key(pod), message);
        }

        @Override
        public void tell(SpecificRecord command) {
            inbox.add(() -> outbox.add(command));
        }
    }
}
