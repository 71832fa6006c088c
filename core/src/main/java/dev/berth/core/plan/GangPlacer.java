package dev.berth.core.plan;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Demands;
import dev.berth.core.Limits;
import dev.berth.core.place.Explanation;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Fabric;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.ClaimUse;
import dev.berth.schemas.PodFacts;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds places for a gang's waiting members: for all if it can, and else for as many as it can if those are enough. */
final class GangPlacer {
    /** Members tried under switches that then fail, after which only the highest switches are left to try. */
    private static final int WASTED_TRIES_MAX = 20_000;

    /** The large first, so that a launcher does not take a worker's CPU. Then by task and rank. */
    static final Comparator<PodFacts> ORDER = Comparator.comparing((PodFacts pod) -> !Demands.hasDevices(pod))
            .thenComparingLong(pod -> -Demands.cards(pod))
            .thenComparing(pod -> requireNonNull(pod.getMember()).getTask())
            .thenComparingInt(pod -> requireNonNull(pod.getMember()).getRank())
            .thenComparing(PodFacts::getName);

    private final ClusterState state;
    private final Placer placer;
    private final Gang gang;
    private final List<PodFacts> waiting;

    /** Then a node may hold more members than its devices suggest. */
    private final boolean sharesClaims;

    private long mostPlaced;
    private int wastedTries;
    private @Nullable Explanation stoppedBy;

    /** For a gang with no obstacle, and enough waiting members. */
    GangPlacer(ClusterState state, Placer placer, Gang gang, List<PodFacts> waiting) {
        this.state = state;
        this.placer = placer;
        this.gang = gang;
        this.waiting = waiting.stream().sorted(ORDER).limit(Limits.GANG_MEMBERS).toList();
        List<String> claims = waiting.stream()
                .flatMap(pod -> pod.getClaims().stream())
                .map(ClaimUse::getName)
                .toList();
        this.sharesClaims = Set.copyOf(claims).size() < claims.size();
    }

    Planner.Attempt place() {
        // Nodes are measured by the commonest shape among the members with devices.
        Map<Shape, Long> shapes = waiting.stream()
                .filter(pod -> Demands.hasDevices(pod) == Demands.hasDevices(waiting.get(0)))
                .collect(Collectors.groupingBy(pod -> Shape.of(state, pod), LinkedHashMap::new, Collectors.counting()));
        Map.Entry<Shape, Long> main = Collections.max(shapes.entrySet(), Map.Entry.comparingByValue());
        long others = waiting.size() - main.getValue();
        Layout layout = new Layout(placer.copies(main.getKey()), gang.nodes(state));
        List<Fabric.Switch> domains = new ArrayList<>(gang.domains(state));
        int missing = Math.max(1, gang.missing(List.of()));

        domains.sort(
                Comparator.comparingInt((Fabric.Switch domain) -> domain.facts().getTier())
                        .thenComparingLong(layout::room));
        List<Choice> choices = firstThatTakes(domains, layout, main.getValue(), main.getValue(), true);
        if (choices.isEmpty() && missing < waiting.size()) {
            domains.sort(Comparator.comparingLong(domain -> -layout.room(domain)));
            choices = firstThatTakes(domains, layout, missing - others, main.getValue(), false);
        }
        if (!choices.isEmpty()) {
            return Planner.Attempt.of(choices);
        }
        long room = domains.stream().mapToLong(layout::room).max().orElse(0);
        Explanation why = stoppedBy != null
                ? stoppedBy
                : placer.place(main.getKey()) instanceof Explanation none ? none : Explanation.saying("");
        return Planner.Attempt.failed(why.after(shortfall(
                domains.isEmpty(),
                missing,
                stoppedBy != null ? mostPlaced : Math.min(missing - 1, room == 0 ? 0 : room + others))));
    }

    private List<Choice> firstThatTakes(
            List<Fabric.Switch> domains, Layout layout, long least, long most, boolean all) {
        int top = domains.stream()
                .mapToInt(domain -> domain.facts().getTier())
                .max()
                .orElse(0);
        for (Fabric.Switch domain : domains) {
            boolean affordable = wastedTries < (domain.facts().getTier() == top ? 2 : 1) * WASTED_TRIES_MAX;
            List<Choice> choices = affordable && layout.room(domain) >= (sharesClaims ? 1 : least)
                    ? tryAlong(layout.order(domain, most), all)
                    : List.of();
            if (!choices.isEmpty()) {
                return choices;
            }
        }
        return List.of();
    }

    private List<Choice> tryAlong(List<NodeState> order, boolean all) {
        Set<PodFacts> needed = all ? Set.of() : gang.neededByTasks(waiting);
        List<Choice> choices = new ArrayList<>();
        Set<Shape> misfits = new HashSet<>();
        Shape misfit = null;
        try (Trial trial = new Trial(state)) {
            for (PodFacts pod : waiting.stream()
                    .sorted(Comparator.comparing(each -> !needed.contains(each)))
                    .toList()) {
                Shape shape = Shape.of(state, pod);
                Fit fit = misfits.contains(shape) ? null : placer.placeAlong(shape, order);
                if (fit != null) {
                    trial.reserve(pod, fit);
                    choices.add(new Choice(pod, fit));
                    continue;
                }
                misfits.add(shape);
                misfit = requireNonNullElse(misfit, shape);
                if (all) {
                    break;
                }
            }
            if (misfit == null
                    || (!all
                            && !choices.isEmpty()
                            && gang.missing(choices.stream().map(Choice::pod).toList()) <= 0)) {
                return choices;
            }
            wastedTries += 1 + choices.size();
            if (stoppedBy == null || choices.size() > mostPlaced) {
                mostPlaced = choices.size();
                stoppedBy = placer.place(misfit) instanceof Explanation why ? why : Explanation.saying("");
            }
            return List.of();
        }
    }

    private String shortfall(boolean noDomain, int missing, long room) {
        Fabric fabric = state.fabric();
        String where =
                gang.isConfined() ? " under one healthy switch of tier " + gang.highestTier(fabric) + " or lower" : "";
        String beside =
                gang.placed().isEmpty() ? "" : " beside the " + gang.placed().size() + " that it has";
        String text = "The gang " + gang.name() + " needs " + missing + (missing == 1 ? " member" : " members")
                + " placed at once" + where + beside + ", and "
                + (noDomain ? "no switch will do" : "there is room for " + (room == 0 ? "none" : "at most " + room))
                + ".";
        List<String> closed = fabric.switches().stream()
                .filter(each -> each.fault() != null || (each.facts().getProblem() != null && gang.isConfined()))
                .map(each -> each.facts().getName() + " ("
                        + requireNonNullElse(each.facts().getProblem(), "faulty") + ")")
                .toList();
        return closed.isEmpty()
                ? text
                : text + " It cannot use " + String.join(", ", closed.subList(0, Math.min(3, closed.size())))
                        + (closed.size() > 3 ? " and " + (closed.size() - 3) + " more switches." : ".");
    }
}
