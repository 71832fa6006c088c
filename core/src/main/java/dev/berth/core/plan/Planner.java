package dev.berth.core.plan;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Demands;
import dev.berth.core.place.Checks;
import dev.berth.core.place.Explanation;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Outcome;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Fabric;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Membership;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Promise;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides for a unit: one pod, or the waiting members of one gang. It changes the state while it thinks, and leaves it
 * as it was.
 */
public final class Planner {
    /** Places, or else why there are none. */
    public record Attempt(List<Choice> choices, @Nullable Explanation explanation) {
        static Attempt of(List<Choice> choices) {
            return new Attempt(choices, null);
        }

        public static Attempt failed(Explanation explanation) {
            return new Attempt(List.of(), explanation);
        }
    }

    private final ClusterState state;
    private final Placer placer;

    public Planner(ClusterState state) {
        this.state = state;
        this.placer = new Placer(state);
    }

    /** For a pod of that shape that is in no gang and has no promise. */
    public Attempt place(PodFacts pod, Shape shape) {
        Outcome outcome = placer.place(shape);
        return outcome instanceof Fit fit
                ? Attempt.of(List.of(new Choice(pod, fit)))
                : Attempt.failed((Explanation) outcome);
    }

    public Attempt place(List<PodFacts> unit) {
        List<Promise> promises = promisesTo(unit);
        Attempt attempt;
        try (Trial trial = new Trial(state)) {
            trial.liftPromises(unit);
            Gang gang = gangOf(unit);
            attempt = gang == null ? place(unit.get(0), Shape.of(state, unit.get(0))) : placeGang(gang, unit);
        }
        Explanation why = attempt.explanation();
        if (why == null || promises.isEmpty()) {
            return attempt;
        }
        // A fresh search need not find the arrangement that the room was made for.
        try (Trial trial = new Trial(state)) {
            List<Choice> choices = redeem(trial, unit);
            return choices.isEmpty() ? Attempt.failed(why.after(describe(promises))) : Attempt.of(choices);
        }
    }

    /** For a unit that {@link #place} found no room for. Null if no pods' leaving would make any. It does not count on the {@code stuck} pods' leaving. */
    public @Nullable Clearing makeRoom(List<PodFacts> unit, Victims.Means means, Set<String> stuck) {
        int priority = unit.stream().mapToInt(PodFacts::getPriority).min().orElseThrow();
        boolean outranks =
                state.promised().stream().anyMatch(row -> row.getPod().getPriority() < priority)
                        || (means == Victims.Means.EVICTION && state.usage().hasHolderBelow(priority));
        if (!outranks && means != Victims.Means.PATIENCE) {
            return null;
        }
        try (Trial trial = new Trial(state)) {
            trial.liftPromises(unit);
            Gang gang = gangOf(unit);
            if (gang == null) {
                return new RoomMaker(state, placer, unit, means, stuck).within(List.of(state.nodeList()));
            }
            if (gang.obstacle(state.fabric()) != null || gang.missing(unit) > 0) {
                return null;
            }
            return new RoomMaker(state, placer, least(gang, unit), means, stuck).within(highest(gang.domains(state)));
        }
    }

    /** Whether the unit would still fit in the room that is kept for it. */
    public boolean promisesStand(List<PodFacts> unit) {
        List<Promise> promises = promisesTo(unit);
        List<String> named = promises.stream()
                .flatMap(promise -> promise.getLeaving().stream())
                .toList();
        List<PodRow> leaving =
                named.stream().flatMap(uid -> Stream.ofNullable(state.pod(uid))).toList();
        // Evictions that have begun are seen through, whatever they have done to a budget or a gang.
        boolean begun = leaving.size() < named.size()
                || leaving.stream().anyMatch(row -> row.getPod().getTerminating());
        try (Trial trial = new Trial(state)) {
            trial.liftPromises(unit);
            if (!begun
                    && Victims.clear(trial, unit.get(0), named, promises.get(0).getEvicts()) != null) {
                return false;
            }
        }
        try (Trial trial = new Trial(state)) {
            leaving.forEach(row -> trial.remove(row.getPod()));
            clearWhatIsOnItsWay(
                    trial,
                    promises.stream()
                            .map(promise -> requireNonNull(state.node(promise.getNode())))
                            .collect(Collectors.toSet()));
            return !redeem(trial, unit).isEmpty();
        }
    }

    /** How many devices the unit asks for at least. */
    public long cards(List<PodFacts> unit) {
        return unit.stream()
                .mapToLong(pod -> Demands.cards(pod)
                        - pod.getClaims().size()
                        + Math.max(
                                pod.getClaims().size(),
                                Shape.of(state, pod).claims().fewestDevices()))
                .sum();
    }

    public List<Promise> promisesTo(List<PodFacts> unit) {
        return state.promised().isEmpty()
                ? List.of()
                : unit.stream()
                        .flatMap(pod -> Stream.ofNullable(
                                requireNonNull(state.pod(pod.getUid())).getPromise()))
                        .toList();
    }

    /** Puts each on its promised node while the later ones' room is still kept. Nothing, unless all fit. */
    private List<Choice> redeem(Trial trial, List<PodFacts> unit) {
        List<PodFacts> pods = unit.stream()
                .filter(pod -> !promisesTo(List.of(pod)).isEmpty())
                .sorted(GangPlacer.ORDER)
                .toList();
        List<Choice> choices = new ArrayList<>();
        for (PodFacts pod : pods) {
            String name = promisesTo(List.of(pod)).get(0).getNode();
            trial.liftPromises(List.of(pod));
            NodeState node = state.node(name);
            if (node == null || !(new Checks(state, Shape.of(state, pod)).search(node) instanceof Fit fit)) {
                return List.of();
            }
            trial.reserve(pod, fit);
            choices.add(new Choice(pod, fit));
        }
        return gangOf(unit) == null || Gang.refusal(state, pods) == null ? choices : List.of();
    }

    /** Those that other promises wait for, and the claims of pods that are gone, which their controller is about to clear. */
    private void clearWhatIsOnItsWay(Trial trial, Set<NodeState> nodes) {
        nodes.stream()
                .flatMap(node -> node.promised().stream())
                .flatMap(row -> requireNonNull(row.getPromise()).getLeaving().stream())
                .distinct()
                .toList()
                .stream()
                .flatMap(uid -> Stream.ofNullable(state.pod(uid)))
                .filter(row -> row.getHolding() != null)
                .forEach(row -> trial.remove(row.getPod()));
        nodes.stream().flatMap(node -> node.claims().values().stream()).distinct().toList().stream()
                .filter(claim ->
                        !requireNonNull(claim.getHolding()).getConsumers().isEmpty()
                                && claim.getHolding().getConsumers().stream().allMatch(uid -> state.pod(uid) == null))
                .forEach(trial::free);
    }

    private Attempt placeGang(Gang gang, List<PodFacts> waiting) {
        String obstacle = gang.obstacle(state.fabric());
        if (obstacle != null) {
            return Attempt.failed(new Explanation(List.of(obstacle), Map.of()));
        }
        int missing = gang.missing(waiting);
        if (missing > 0) {
            String text = "its gang " + gang.name() + " is waiting for " + missing
                    + (missing == 1 ? " more member" : " more members");
            return Attempt.failed(new Explanation(List.of(text), Map.of()));
        }
        // Volcano gives every pod a PodGroup. One that is alone in it is packed as any other.
        boolean alone = waiting.size() == 1 && gang.placed().isEmpty() && !gang.isConfined();
        return alone
                ? place(waiting.get(0), Shape.of(state, waiting.get(0)))
                : new GangPlacer(state, placer, gang, waiting).place();
    }

    /** Nobody makes room for members that the gang can do without, unless it has all that it needs already. */
    private static List<PodFacts> least(Gang gang, List<PodFacts> waiting) {
        List<PodFacts> sorted = waiting.stream().sorted(GangPlacer.ORDER).toList();
        Set<PodFacts> needed = gang.neededByTasks(sorted);
        return sorted.stream()
                .sorted(Comparator.comparing(pod -> !needed.contains(pod)))
                .limit(Math.max(1, gang.missing(List.of())))
                .sorted(GangPlacer.ORDER)
                .toList();
    }

    /** The highest that it may use, since fewer victims count for more than fewer hops. */
    private static List<Set<NodeState>> highest(List<Fabric.Switch> domains) {
        Set<Fabric.Switch> beneath =
                domains.stream().flatMap(domain -> domain.children().stream()).collect(Collectors.toSet());
        return domains.stream()
                .filter(domain -> !beneath.contains(domain))
                .map(Fabric.Switch::connected)
                .sorted(Comparator.comparingLong(nodes ->
                        nodes.stream().mapToLong(node -> node.holders().size()).sum() * 1000 / nodes.size()))
                .toList();
    }

    private @Nullable Gang gangOf(List<PodFacts> unit) {
        Membership member = unit.get(0).getMember();
        return member == null ? null : Gang.of(state, member.getGang());
    }

    private String describe(List<Promise> promises) {
        long nodes = promises.stream().map(Promise::getNode).distinct().count();
        String where = "Room is kept for it on " + (nodes == 1 ? promises.get(0).getNode() : nodes + " nodes");
        return where
                + (promises.get(0).getEvicts()
                        ? ", where pods of lower priority are leaving."
                        : " as the pods there end, since it has waited long.");
    }
}
