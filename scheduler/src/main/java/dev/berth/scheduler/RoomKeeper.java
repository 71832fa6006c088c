package dev.berth.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Limits;
import dev.berth.core.plan.Clearing;
import dev.berth.core.plan.Planner;
import dev.berth.core.plan.Trial;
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
import java.time.InstantSource;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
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

    /** A pod that is terminating for this long may never end, so other victims are looked for. */
    private static final Duration STUCK = Duration.ofMinutes(10);

    private static final Duration EVICTION_STALL = Duration.ofHours(1);

    interface Evictions {
        /** Safe to repeat, which is also how a failure is retried. */
        void evict(PodFacts claimant, List<PodFacts> victims);

        /** It has no effect once the first victim has been deleted. */
        void cancel(String claimant);
    }

    /** How many pods a promise still waits for, and since when. */
    private record Progress(long awaited, Instant since) {}

    private final ClusterState state;
    private final Planner planner;
    private final Policies policies;
    private final Consumer<SpecificRecord> ledger;
    private final Evictions evictor;
    private final InstantSource clock;
    private final Set<String> stuck = new HashSet<>();
    private final Ration searches = new Ration();
    private final Ration reviews = new Ration();

    /** These four are by {@link Group#unitOf}. */
    private final Map<String, Instant> notEvictingUntil = new HashMap<>();

    private final Map<String, Instant> notAskingUntil = new HashMap<>();
    private final Map<String, Instant> notSavingUntil = new HashMap<>();
    private final Map<String, Progress> progress = new HashMap<>();

    /** The first place of the request that the ledger has yet to answer. One at a time, as each rests on the last. */
    private @Nullable Place asked;

    private boolean promisesChanged = true;
    private Instant reviewedAt = Instant.EPOCH;

    RoomKeeper(
            ClusterState state,
            Planner planner,
            Policies policies,
            Consumer<SpecificRecord> ledger,
            Evictions evictor,
            InstantSource clock) {
        this.state = state;
        this.planner = planner;
        this.policies = policies;
        this.ledger = ledger;
        this.evictor = evictor;
        this.clock = clock;
    }

    void read(Object event) {
        promisesChanged |= event instanceof RoomHeld;
        if (event instanceof PlacementRejected rejected
                && asked != null
                && rejected.getUid().equals(asked.getUid())) {
            notAskingUntil.put(
                    Group.unitOf(requireNonNull(state.pod(rejected.getUid())).getPod()),
                    clock.instant().plus(AFTER_FAILURE));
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
        Instant now = clock.instant();
        if (isAsking()
                || !reviews.isOpen()
                || (!promisesChanged && reviewedAt.plus(REVIEWS).isAfter(now))) {
            return;
        }
        long start = System.nanoTime();
        promisesChanged = false;
        reviewedAt = now;
        Map<String, List<PodFacts>> units =
                state.promised().stream().map(PodRow::getPod).collect(Collectors.groupingBy(Group::unitOf));
        Stream.of(notAskingUntil, notEvictingUntil, notSavingUntil)
                .forEach(rests -> rests.values().removeIf(now::isAfter));
        progress.keySet().retainAll(units.keySet());
        stuck.removeIf(uid -> state.pod(uid) == null);
        // After a request the state is out of date, and its answer brings the next review.
        units.forEach((name, unit) -> {
            if (!isAsking()) {
                review(name, unit, now);
            }
        });
        reviews.spendSince(start);
    }

    /** The API server would not let the pods be evicted that stand in this one's way. */
    void giveUp(String uid, String reason) {
        PodRow row = state.pod(uid);
        if (row != null) {
            LOG.warn("Pod {} preempts nobody for now: {}", Pods.key(row.getPod()), reason);
            notEvictingUntil.put(Group.unitOf(row.getPod()), clock.instant().plus(AFTER_REFUSAL));
            release(Group.unitOf(row.getPod()), "the API server refused an eviction");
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
        Instant since = progress.merge(
                        name,
                        new Progress(leaving.size(), now),
                        (old, next) -> next.awaited() == old.awaited() ? old : next)
                .since();
        Duration stall = evicts ? EVICTION_STALL : policies.patience().multipliedBy(STALL_FACTOR);
        if (!planner.promisesStand(unit)) {
            boolean again = notAskingUntil.put(name, now.plus(AFTER_FAILURE)) != null;
            release(name, "it would no longer fit there");
            if (!again) {
                renew(unit, evicts).ifPresent(this::ask);
            }
        } else if (evicts && !staying.isEmpty() && (!policies.preempts() || notEvictingUntil.containsKey(name))) {
            release(name, "it may not preempt");
        } else if (!since.plus(stall).isAfter(now)) {
            notSavingUntil.put(name, now.plus(stall));
            release(name, "the pods there are not ending");
        } else if (evicts
                && staying.isEmpty()
                && since.plus(STUCK).isBefore(now)
                && stuck.addAll(leaving.stream().map(PodFacts::getUid).toList())) {
            renew(unit, true).ifPresent(this::ask);
        } else if (evicts) {
            evictor.evict(unit.get(0), staying);
        }
    }

    /** For a unit whose promise is ending. Asked for in the same breath, or others would fill what has been cleared. */
    private Optional<Clearing> renew(List<PodFacts> unit, boolean evicts) {
        boolean mayEvict = evicts && mayEvict(unit);
        return Optional.ofNullable(planner.makeRoom(
                unit,
                mayEvict ? Victims.Means.EVICTION : evicts ? Victims.Means.PROMISES_ONLY : Victims.Means.PATIENCE,
                stuck));
    }

    private boolean mayEvict(List<PodFacts> unit) {
        return policies.preempts()
                && unit.stream().allMatch(PodFacts::getMayPreempt)
                && !notEvictingUntil.containsKey(Group.unitOf(unit.get(0)));
    }

    private @Nullable Clearing find(List<PodFacts> unit) {
        String name = Group.unitOf(unit.get(0));
        List<Promise> promises = planner.promisesTo(unit);
        boolean mayEvict = mayEvict(unit);
        if (notAskingUntil.containsKey(name)
                || promises.stream().anyMatch(Promise::getEvicts)
                || (!promises.isEmpty() && !mayEvict)) {
            return null;
        }
        Clearing clearing =
                planner.makeRoom(unit, mayEvict ? Victims.Means.EVICTION : Victims.Means.PROMISES_ONLY, stuck);
        return clearing == null && promises.isEmpty() && isStarved(unit)
                ? withinShare(planner.makeRoom(unit, Victims.Means.PATIENCE, stuck))
                : clearing;
    }

    private boolean isStarved(List<PodFacts> unit) {
        Instant longAgo = clock.instant().minus(policies.patience());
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
        try (Trial trial = new Trial(state)) {
            ask(clearing, trial);
        }
    }

    /** Those that it displaces are of lower priority, so their asking in turn comes to an end. */
    private void ask(Clearing clearing, Trial trial) {
        List<Place> places = clearing.choices().stream()
                .map(choice -> choice.fit()
                        .proposal(requireNonNull(state.pod(choice.pod().getUid()))))
                .toList();
        HoldRoom command = new HoldRoom(places, clearing.leaving(), clearing.evicts());
        if (Avro.sizeOf(command) > Limits.DECISION_BYTES) {
            return;
        }
        trial.liftPromises(release(Group.unitOf(clearing.choices().get(0).pod()), "it can have other room sooner"));
        Map<List<PodFacts>, Boolean> displaced = new LinkedHashMap<>();
        for (String uid : clearing.displaced()) {
            PodRow row = requireNonNull(state.pod(uid));
            if (row.getPromise() != null) {
                List<PodFacts> unit = release(Group.unitOf(row.getPod()), "a pod of higher priority needs it");
                displaced.put(unit, row.getPromise().getEvicts());
                trial.liftPromises(unit);
            }
        }
        ledger.accept(command);
        asked = places.get(0);
        trial.promise(clearing);
        displaced.forEach((unit, evicts) -> renew(unit, evicts).ifPresent(next -> ask(next, trial)));
    }

    private boolean isAsking() {
        PodRow row = asked == null ? null : state.pod(asked.getUid());
        return asked != null && row != null && row.getHolding() == null && row.getAttempt() < asked.getAttempt();
    }

    /** Returns the pods that had promises. */
    private List<PodFacts> release(String unit, String reason) {
        List<PodFacts> pods = state.promised().stream()
                .map(PodRow::getPod)
                .filter(pod -> Group.unitOf(pod).equals(unit))
                .toList();
        for (PodFacts pod : pods) {
            evictor.cancel(pod.getUid());
            ledger.accept(new ReleaseRoom(pod.getUid(), reason));
        }
        return pods;
    }
}
