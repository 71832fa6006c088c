package dev.berth.scheduler;

import dev.berth.core.Limits;
import dev.berth.core.place.Explanation;
import dev.berth.core.place.Shape;
import dev.berth.core.plan.Choice;
import dev.berth.core.plan.Planner;
import dev.berth.core.state.ClusterState;
import dev.berth.ledger.wire.Avro;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PodFacts;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;

/**
 * Pending pods in priority order, in groups. When one pod of a shape fits nowhere, none does, so the whole group rests
 * until a node changes in a way that lets it in. There is no back-off timer.
 */
final class PendingQueue {
    /** Each may cost a search of every node, and the loop must stay free for pods that can be placed. */
    private static final int GROUPS_PER_REFRESH = 32;

    /** Smaller gangs cannot come near the limit of a decision. */
    private static final int MEMBERS_UNMEASURED = 16;

    private static final Comparator<Group> URGENCY = Comparator.comparing(Group::first, Group.ORDER);

    private record Entry(PodFacts pod, Group group) {}

    private final ClusterState state;
    private final Planner planner;
    private final BiConsumer<PodFacts, Explanation> onWaiting;
    private final Map<String, Entry> entries = new HashMap<>();
    private final Map<Object, Group> groups = new HashMap<>();
    private final NavigableSet<Group> ready = new TreeSet<>(URGENCY);
    private final Set<Group> resting = new LinkedHashSet<>();

    /** Resting units that news may have helped. Only a whole attempt can tell, so failed ones are rationed. */
    private final Set<Group> stirred = new HashSet<>();

    private final Ration retries = new Ration();

    /** Resting groups that room has not been sought for since they were last tried. */
    private final Set<Group> needy = new HashSet<>();

    PendingQueue(ClusterState state, Planner planner, BiConsumer<PodFacts, Explanation> onWaiting) {
        this.state = state;
        this.planner = planner;
        this.onWaiting = onWaiting;
    }

    boolean hasReady() {
        return !ready.isEmpty();
    }

    boolean hasDeferredWork() {
        return !stirred.isEmpty() || !needy.isEmpty();
    }

    void add(PodFacts pod) {
        remove(pod.getUid());
        Group group = groups.computeIfAbsent(Group.keyOf(state, pod), Group::new);
        if (!endRest(group) && !group.isEmpty()) {
            ready.remove(group);
        }
        group.add(pod);
        entries.put(pod.getUid(), new Entry(pod, group));
        ready.add(group);
    }

    void remove(String uid) {
        Entry entry = entries.remove(uid);
        if (entry == null) {
            return;
        }
        Group group = entry.group();
        boolean wasReady = ready.remove(group);
        group.remove(entry.pod());
        if (group.isEmpty()) {
            groups.remove(group.key());
            endRest(group);
        } else if (wasReady) {
            ready.add(group);
        } else {
            (group.key() instanceof Shape ? needy : stirred).add(group);
        }
    }

    /** Tries the most urgent ready pod or gang. Those that fit leave the queue, and the caller must charge the state for them. */
    List<Choice> tryNext() {
        Group group = ready.first();
        if (!Group.keyOf(state, group.first()).equals(group.key())) {
            add(group.first()); // Pods that repel it have come or gone.
            return List.of();
        }
        Planner.Attempt attempt = attempt(group);
        if (attempt.explanation() != null) {
            ready.remove(group);
            rest(group, attempt.explanation(), false);
        }
        attempt.choices().forEach(choice -> remove(choice.pod().getUid()));
        return attempt.choices();
    }

    /** Wakes the groups that the news may help. */
    void reconsider(View.News news) {
        List<Group> helped = news.isEmpty()
                ? List.of()
                : resting.stream()
                        .filter(group ->
                                !group.isCostly() && !stirred.contains(group) && group.mayBeHelpedBy(news, state))
                        .toList();
        helped.stream().filter(group -> group.key() instanceof Shape).forEach(this::wake);
        helped.stream().filter(group -> !(group.key() instanceof Shape)).forEach(stirred::add);
        if (retries.isOpen()) {
            List.copyOf(stirred).forEach(this::wake);
        }
    }

    /** Brings the reasons of the groups that have rested longest up to date. A costly one ends the round. */
    void refreshReasons() {
        long until = System.nanoTime() + Duration.ofMillis(100).toNanos();
        for (Group group : resting.stream().limit(GROUPS_PER_REFRESH).toList()) {
            Explanation explanation = attempt(group).explanation();
            if (explanation == null) {
                wake(group);
            } else {
                endRest(group);
                rest(group, explanation, true);
            }
            if (group.isCostly() || System.nanoTime() - until > 0) {
                return;
            }
        }
    }

    /** The units of the most urgent group that fits nowhere, and that room has not been sought for lately; or nothing. */
    List<List<PodFacts>> takeNeedy() {
        Group group = needy.stream().min(URGENCY).orElse(null);
        needy.remove(group);
        return group == null ? List.of() : group.units();
    }

    private Planner.Attempt attempt(Group group) {
        long start = System.nanoTime();
        Planner.Attempt attempt = group.attempt(planner);
        if (attempt.choices().size() > MEMBERS_UNMEASURED && sizeOf(attempt.choices()) > Limits.DECISION_BYTES) {
            attempt = Planner.Attempt.failed(new Explanation(
                    List.of("the devices of its gang are more than the ledger can record in one step"), Map.of()));
        }
        if (attempt.explanation() != null && !(group.key() instanceof Shape)) {
            retries.spendSince(start);
        }
        return attempt;
    }

    private long sizeOf(List<Choice> choices) {
        Instant now = Instant.now();
        return choices.stream()
                .flatMap(choice -> Stream.<SpecificRecord>concat(
                        choice.fit().claimReservations(state, choice.pod(), now).stream(),
                        Stream.of(new Placed(
                                choice.pod().getUid(),
                                Long.MAX_VALUE,
                                choice.fit().reservation(now)))))
                .mapToLong(event -> 1 + Avro.sizeOf(event))
                .sum();
    }

    private void rest(Group group, Explanation explanation, boolean refresh) {
        resting.add(group);
        group.rest(explanation, refresh, onWaiting);
        if (!group.isBlocked() && !group.isCostly()) {
            needy.add(group);
        }
    }

    private void wake(Group group) {
        endRest(group);
        ready.add(group);
    }

    private boolean endRest(Group group) {
        stirred.remove(group);
        needy.remove(group);
        return resting.remove(group);
    }
}
