package dev.berth.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Limits;
import dev.berth.core.plan.Clearing;
import dev.berth.core.plan.Planner;
import dev.berth.core.plan.Victims;
import dev.berth.core.state.ClusterState;
import dev.berth.kube.Pods;
import dev.berth.kube.Policies;
import dev.berth.ledger.wire.Avro;
import dev.berth.schemas.HoldRoom;
import dev.berth.schemas.Place;
import dev.berth.schemas.PlacementRejected;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Promise;
import dev.berth.schemas.ReleaseRoom;
import dev.berth.schemas.RoomHeld;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks the ledger to keep room for pods that fit nowhere, has those in the way evicted, and gives up promises that lapse. */
final class RoomKeeper {
    private static final Logger LOG = LoggerFactory.getLogger(RoomKeeper.class);
    private static final Duration REVIEWS = Duration.ofSeconds(1);
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(2);
    private static final Duration AFTER_REFUSAL = Duration.ofMinutes(1);

    /** Saved room is idle room. A saving that no pod has left in this many times the patience is given up for as long. */
    private static final int STALL_FACTOR = 12;

    /** Of the nodes, beyond those of one saving. */
    private static final double SAVED_SHARE_MAX = 0.25;

    /** How many pods a saving still waits for, and since when. */
    private record Progress(long awaited, Instant since) {}

    private final ClusterState state;
    private final Planner planner;
    private final Policies policies;
    private final Consumer<SpecificRecord> ledger;
    private final Evictor evictor;
    private final Ration searches = new Ration();
    private final Ration reviews = new Ration();

    /** These four are by {@link Group#unitOf}. */
    private final Map<String, Instant> notEvictingUntil = new HashMap<>();

    private final Map<String, Instant> notAskingUntil = new HashMap<>();
    private final Map<String, Instant> notSavingUntil = new HashMap<>();
    private final Map<String, Progress> savings = new HashMap<>();

    /** The first place of the request that the ledger has yet to answer. One at a time, as each rests on the last. */
    private @Nullable Place asked;

    private boolean promisesChanged = true;
    private Instant reviewedAt = Instant.EPOCH;

    RoomKeeper(
            ClusterState state, Planner planner, Policies policies, Consumer<SpecificRecord> ledger, Evictor evictor) {
        this.state = state;
        this.planner = planner;
        this.policies = policies;
        this.ledger = ledger;
        this.evictor = evictor;
    }

    void read(Object event) {
        promisesChanged |= event instanceof RoomHeld;
        if (event instanceof PlacementRejected rejected
                && asked != null
                && rejected.getUid().equals(asked.getUid())) {
            notAskingUntil.put(
                    Group.unitOf(requireNonNull(state.pod(rejected.getUid())).getPod()),
                    Instant.now().plus(AFTER_FAILURE));
            asked = null;
        }
    }

    boolean hasDeferredWork() {
        return promisesChanged;
    }

    void serve(PendingQueue queue) {
        while (searches.isOpen() && !isAsking()) {
            List<List<PodFacts>> units = queue.takeNeedy();
            if (units.isEmpty()) {
                return;
            }
            long start = System.nanoTime();
            units.stream().map(this::find).filter(Objects::nonNull).findFirst().ifPresent(this::ask);
            searches.spendSince(start);
        }
    }

    /** Nobody is evicted but for a promise that has just been found to stand. */
    void review() {
        Instant now = Instant.now();
        if (!reviews.isOpen() || (!promisesChanged && reviewedAt.plus(REVIEWS).isAfter(now))) {
            return;
        }
        long start = System.nanoTime();
        promisesChanged = false;
        reviewedAt = now;
        Map<String, List<PodFacts>> units =
                state.promised().stream().map(PodRow::getPod).collect(Collectors.groupingBy(Group::unitOf));
        Stream.of(notAskingUntil, notEvictingUntil, notSavingUntil)
                .forEach(rests -> rests.values().removeIf(now::isAfter));
        savings.keySet().retainAll(units.keySet());
        units.forEach((name, unit) -> review(name, unit, now));
        reviews.spendSince(start);
    }

    /** The API server would not let the pods be evicted that stand in this one's way. */
    void giveUp(String uid, String reason) {
        PodRow row = state.pod(uid);
        if (row != null) {
            LOG.warn("Pod {} preempts nobody for now: {}", Pods.key(row.getPod()), reason);
            notEvictingUntil.put(Group.unitOf(row.getPod()), Instant.now().plus(AFTER_REFUSAL));
            release(Set.of(Group.unitOf(row.getPod())), "the API server refused an eviction");
        }
    }

    private void review(String name, List<PodFacts> unit, Instant now) {
        List<Promise> promises = planner.promisesTo(unit);
        boolean evicts = promises.get(0).getEvicts();
        List<PodFacts> leaving = promises.stream()
                .flatMap(promise -> promise.getLeaving().stream())
                .flatMap(uid -> Stream.ofNullable(state.pod(uid)))
                .map(PodRow::getPod)
                .toList();
        List<PodFacts> staying =
                leaving.stream().filter(pod -> !pod.getTerminating()).toList();
        if (!planner.promisesStand(unit)) {
            notAskingUntil.put(name, now.plus(AFTER_FAILURE));
            release(Set.of(name), "it would no longer fit there");
        } else if (evicts && !staying.isEmpty() && (!policies.preempts() || notEvictingUntil.containsKey(name))) {
            release(Set.of(name), "it may not preempt");
        } else if (evicts) {
            evictor.evict(unit.get(0), staying);
        } else {
            Progress progress = savings.merge(
                    name,
                    new Progress(leaving.size(), now),
                    (old, next) -> next.awaited() < old.awaited() ? next : old);
            Duration stall = policies.patience().multipliedBy(STALL_FACTOR);
            if (!progress.since().plus(stall).isAfter(now)) {
                notSavingUntil.put(name, now.plus(stall));
                release(Set.of(name), "the pods there are not ending");
            }
        }
    }

    private @Nullable Clearing find(List<PodFacts> unit) {
        String name = Group.unitOf(unit.get(0));
        List<Promise> promises = planner.promisesTo(unit);
        boolean mayEvict = policies.preempts()
                && unit.stream().allMatch(PodFacts::getMayPreempt)
                && !notEvictingUntil.containsKey(name);
        if (notAskingUntil.containsKey(name)
                || promises.stream().anyMatch(Promise::getEvicts)
                || (!promises.isEmpty() && !mayEvict)) {
            return null;
        }
        Clearing clearing = planner.makeRoom(unit, mayEvict ? Victims.Means.EVICTION : Victims.Means.PROMISES_ONLY);
        return clearing == null && promises.isEmpty() && isStarved(unit)
                ? withinShare(planner.makeRoom(unit, Victims.Means.PATIENCE))
                : clearing;
    }

    private boolean isStarved(List<PodFacts> unit) {
        Instant longAgo = Instant.now().minus(policies.patience());
        return !policies.patience().isZero()
                && !notSavingUntil.containsKey(Group.unitOf(unit.get(0)))
                && unit.stream().allMatch(pod -> pod.getCreated().isBefore(longAgo))
                && planner.cards(unit) > 1
                && savedNodes().size() <= share();
    }

    private @Nullable Clearing withinShare(@Nullable Clearing clearing) {
        Set<String> saved = savedNodes();
        if (clearing == null || saved.isEmpty()) {
            return clearing;
        }
        clearing.choices().forEach(choice -> saved.add(choice.fit().node().name()));
        return saved.size() <= share() ? clearing : null;
    }

    private double share() {
        return SAVED_SHARE_MAX
                * state.nodeList().stream()
                        .filter(node -> !node.devices().isEmpty())
                        .count();
    }

    private Set<String> savedNodes() {
        return state.promised().stream()
                .map(row -> requireNonNull(row.getPromise()))
                .filter(promise -> !promise.getEvicts())
                .map(Promise::getNode)
                .collect(Collectors.toCollection(HashSet::new));
    }

    private void ask(Clearing clearing) {
        List<Place> places = clearing.choices().stream()
                .map(choice -> choice.fit()
                        .proposal(requireNonNull(state.pod(choice.pod().getUid()))))
                .toList();
        HoldRoom command = new HoldRoom(places, clearing.leaving(), clearing.evicts());
        if (Avro.sizeOf(command) <= Limits.DECISION_BYTES) {
            release(
                    clearing.displaced().stream()
                            .map(uid ->
                                    Group.unitOf(requireNonNull(state.pod(uid)).getPod()))
                            .collect(Collectors.toSet()),
                    "a pod of higher priority needs it");
            release(Set.of(Group.unitOf(clearing.choices().get(0).pod())), "it can have other room sooner");
            ledger.accept(command);
            asked = places.get(0);
        }
    }

    private boolean isAsking() {
        PodRow row = asked == null ? null : state.pod(asked.getUid());
        return asked != null && row != null && row.getHolding() == null && row.getAttempt() < asked.getAttempt();
    }

    private void release(Set<String> units, String reason) {
        state.promised().stream()
                .map(PodRow::getPod)
                .filter(pod -> units.contains(Group.unitOf(pod)))
                .forEach(pod -> ledger.accept(new ReleaseRoom(pod.getUid(), reason)));
    }
}
