package dev.berth.scheduler;

import dev.berth.core.Limits;
import dev.berth.core.place.Cause;
import dev.berth.core.place.Explanation;
import dev.berth.core.place.Fit;
import dev.berth.core.place.NodeFit;
import dev.berth.core.place.Outcome;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.state.ClusterState;
import dev.berth.schemas.PodFacts;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Pending pods in priority order, grouped by shape. When one pod of a shape fits nowhere, none does, so the whole group
 * rests until a node changes in a way that lets it in. There is no back-off timer.
 */
final class PendingQueue {
    private static final Comparator<PodFacts> ORDER = Comparator.comparing(
                    PodFacts::getPriority, Comparator.reverseOrder())
            .thenComparing(PodFacts::getCreated)
            .thenComparing(PodFacts::getName)
            .thenComparing(PodFacts::getUid);

    /** Each may cost a search of every node, and the loop must stay free for pods that can be placed. */
    private static final int GROUPS_PER_REFRESH = 32;

    private static final class Group {
        private final Shape shape;
        private final NavigableSet<PodFacts> pods = new TreeSet<>(ORDER);
        private final Set<PodFacts> untold = new TreeSet<>(ORDER);
        private @Nullable Explanation toldToAll;
        private boolean dependsOnCluster;

        /** Its claims are too hard to search for whenever a node changes, so they wait for a refresh. */
        private boolean costly;

        Group(Shape shape) {
            this.shape = shape;
        }

        void restOn(Explanation explanation) {
            dependsOnCluster = explanation.dependsOnCluster();
            costly = !shape.claims().specs().isEmpty() && explanation.has(kind -> kind == Cause.Kind.SEARCH_EXHAUSTED);
        }
    }

    private record Entry(PodFacts pod, Group group) {}

    record Choice(PodFacts pod, Fit fit) {}

    private final ClusterState state;
    private final Placer placer;
    private final BiConsumer<PodFacts, Explanation> onWaiting;
    private final Map<String, Entry> entries = new HashMap<>();
    private final Map<Shape, Group> groups = new HashMap<>();
    private final NavigableSet<Group> ready = new TreeSet<>(Comparator.comparing(group -> group.pods.first(), ORDER));
    private final Set<Group> resting = new LinkedHashSet<>();

    PendingQueue(ClusterState state, BiConsumer<PodFacts, Explanation> onWaiting) {
        this.state = state;
        this.placer = new Placer(state);
        this.onWaiting = onWaiting;
    }

    boolean hasReady() {
        return !ready.isEmpty();
    }

    void add(PodFacts pod) {
        remove(pod.getUid());
        Group group = groups.computeIfAbsent(Shape.of(state, pod), Group::new);
        if (!resting.remove(group) && !group.pods.isEmpty()) {
            ready.remove(group);
        }
        group.pods.add(pod);
        group.untold.add(pod);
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
        group.pods.remove(entry.pod());
        group.untold.remove(entry.pod());
        if (group.pods.isEmpty()) {
            groups.remove(group.shape);
            resting.remove(group);
        } else if (wasReady) {
            ready.add(group);
        }
    }

    /** Tries the most urgent ready pod. If it fits it leaves the queue, and the caller must charge the state for it. */
    @Nullable
    Choice tryNext() {
        Group group = ready.first();
        PodFacts pod = group.pods.first();
        if (!Shape.of(state, pod).equals(group.shape)) {
            add(pod); // Pods that repel it have come or gone.
            return null;
        }
        Outcome outcome = placer.place(group.shape);
        if (outcome instanceof Fit fit) {
            remove(pod.getUid());
            return new Choice(pod, fit);
        }
        ready.remove(group);
        resting.add(group);
        group.untold.forEach(untold -> onWaiting.accept(untold, (Explanation) outcome));
        group.untold.clear();
        group.toldToAll = null;
        group.restOn((Explanation) outcome);
        return null;
    }

    /** Wakes the groups that the news may help. */
    void reconsider(View.News news) {
        for (Iterator<Group> each = resting.iterator(); !news.isEmpty() && each.hasNext(); ) {
            Group group = each.next();
            if (!group.costly && group.shape.obstacles().isEmpty() && mayHelp(news, group)) {
                each.remove();
                ready.add(group);
            }
        }
    }

    private boolean mayHelp(View.News news, Group group) {
        NodeFit fit = new NodeFit(state, group.shape);
        return (group.dependsOnCluster && concerns(news, group.shape))
                || (news.pools() && !group.shape.claims().specs().isEmpty())
                || news.nodes().stream()
                        .anyMatch(node -> fit.search(node) instanceof Fit || fit.effort() > Limits.EFFORT_PER_TURN);
    }

    private boolean concerns(View.News news, Shape shape) {
        return news.reshaped()
                || news.came().stream().anyMatch(pod -> shape.heeds(pod, false, state.fixtures()))
                || news.left().stream().anyMatch(pod -> shape.heeds(pod, true, state.fixtures()));
    }

    /** Brings the reasons of the groups that have rested longest up to date. A costly one ends the round. */
    void refreshReasons() {
        for (Group group : resting.stream().limit(GROUPS_PER_REFRESH).toList()) {
            resting.remove(group);
            if (placer.place(group.shape) instanceof Explanation explanation) {
                resting.add(group);
                group.restOn(explanation);
                if (!explanation.equals(group.toldToAll)) {
                    group.toldToAll = explanation;
                    group.pods.forEach(pod -> onWaiting.accept(pod, explanation));
                }
                if (group.costly) {
                    return;
                }
            } else {
                ready.add(group);
            }
        }
    }
}
