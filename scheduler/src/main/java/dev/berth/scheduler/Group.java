package dev.berth.scheduler;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Limits;
import dev.berth.core.place.Cause;
import dev.berth.core.place.Explanation;
import dev.berth.core.place.Fit;
import dev.berth.core.place.NodeFit;
import dev.berth.core.place.Shape;
import dev.berth.core.plan.Planner;
import dev.berth.core.state.ClusterState;
import dev.berth.schemas.PodFacts;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Waiting pods that stand or fall together: those of one shape, the members of one gang, or one pod that has a promise. */
final class Group {
    static final Comparator<PodFacts> ORDER = Comparator.comparing(PodFacts::getPriority, Comparator.reverseOrder())
            .thenComparing(PodFacts::getCreated)
            .thenComparing(PodFacts::getName)
            .thenComparing(PodFacts::getUid);

    private final Object key;
    private final NavigableSet<PodFacts> pods = new TreeSet<>(ORDER);
    private final Set<PodFacts> untold = new TreeSet<>(ORDER);
    private @Nullable Explanation toldToAll;
    private boolean dependsOnCluster;
    private boolean costly;
    private boolean blocked;

    Group(Object key) {
        this.key = key;
    }

    /** A shape, or else the name of a unit. */
    static Object keyOf(ClusterState state, PodFacts pod) {
        boolean promised = !state.promised().isEmpty()
                && requireNonNull(state.pod(pod.getUid())).getPromise() != null;
        return pod.getMember() != null || promised ? unitOf(pod) : Shape.of(state, pod);
    }

    /** The same for all that are placed in one step. */
    static String unitOf(PodFacts pod) {
        return pod.getMember() == null ? pod.getUid() : pod.getMember().getGang();
    }

    Object key() {
        return key;
    }

    PodFacts first() {
        return pods.first();
    }

    boolean isEmpty() {
        return pods.isEmpty();
    }

    /** Its claims are too hard to search for whenever a node changes, so they wait for a refresh. */
    boolean isCostly() {
        return costly;
    }

    /** No room would help it. */
    boolean isBlocked() {
        return blocked;
    }

    void add(PodFacts pod) {
        pods.add(pod);
        untold.add(pod);
    }

    void remove(PodFacts pod) {
        pods.remove(pod);
        untold.remove(pod);
    }

    /** What room would be sought for next. Of one shape, that is the most urgent pod, and the most urgent that may preempt. */
    List<List<PodFacts>> units() {
        return key instanceof Shape
                ? Stream.concat(
                                Stream.of(first()),
                                pods.stream().filter(PodFacts::getMayPreempt).limit(1))
                        .distinct()
                        .map(List::of)
                        .toList()
                : List.of(List.copyOf(pods));
    }

    Planner.Attempt attempt(Planner planner) {
        return key instanceof Shape shape ? planner.place(first(), shape) : planner.place(List.copyOf(pods));
    }

    /** Tells those pods that have heard nothing yet or, for a refresh, all that have heard something else. */
    void rest(Explanation explanation, boolean refresh, BiConsumer<PodFacts, Explanation> tell) {
        dependsOnCluster = explanation.dependsOnCluster();
        blocked = !explanation.obstacles().isEmpty();
        costly = !first().getClaims().isEmpty() && explanation.has(kind -> kind == Cause.Kind.SEARCH_EXHAUSTED);
        (refresh && !explanation.equals(toldToAll) ? pods : untold).forEach(pod -> tell.accept(pod, explanation));
        untold.clear();
        toldToAll = refresh ? explanation : null;
    }

    boolean mayBeHelpedBy(View.News news, ClusterState state) {
        if (!(key instanceof Shape shape)) {
            return news.reshaped()
                    || (!blocked && news.mayHaveMadeRoom())
                    || news.came().stream()
                            .anyMatch(pod -> dependsOnCluster || unitOf(pod).equals(key));
        } else if (blocked) {
            return false;
        }
        NodeFit fit = new NodeFit(state, shape);
        return (dependsOnCluster && concerns(news, shape, state))
                || (news.pools() && !shape.claims().specs().isEmpty())
                || news.nodes().stream()
                        .anyMatch(node -> fit.search(node) instanceof Fit || fit.effort() > Limits.EFFORT_PER_TURN);
    }

    private static boolean concerns(View.News news, Shape shape, ClusterState state) {
        return news.reshaped()
                || news.came().stream().anyMatch(pod -> shape.heeds(pod, false, state.fixtures()))
                || news.left().stream().anyMatch(pod -> shape.heeds(pod, true, state.fixtures()));
    }
}
