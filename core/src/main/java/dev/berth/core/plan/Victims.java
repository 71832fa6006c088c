package dev.berth.core.plan;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Demands;
import dev.berth.core.Selections;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.BudgetFacts;
import dev.berth.schemas.Holding;
import dev.berth.schemas.Membership;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Promise;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which pods may be made to leave for one pod or gang, and those that have been chosen so far. */
public final class Victims {
    /** Whose room may be had. Room that is only promised to a pod of lower priority always may. */
    public enum Means {
        PROMISES_ONLY,

        /** That of pods of lower priority, which are evicted. */
        EVICTION,

        /** That of any pods with devices, which are left to end by themselves. */
        PATIENCE
    }

    /** Cheapest first: the fewest evictions, then the lowest priority, the fewest cards, and the least work lost. */
    record Cost(int pods, int topPriority, long cards, int others, long newest) {
        static final Comparator<Cost> ORDER = Comparator.comparingInt(Cost::pods)
                .thenComparingInt(Cost::topPriority)
                .thenComparingLong(Cost::cards)
                .thenComparingInt(Cost::others)
                .thenComparing(Cost::newest, Comparator.reverseOrder());
    }

    private final ClusterState state;
    private final PodFacts claimant;
    private final Means means;
    private final Set<String> stuck;
    private final Set<String> doomed = new HashSet<>();
    private final Map<String, PodRow> chosen = new LinkedHashMap<>();

    /** As they were before any member was taken out. */
    private final Map<String, Gang> gangs = new HashMap<>();

    private final IdentityHashMap<BudgetFacts, Integer> spent = new IdentityHashMap<>();
    private final Map<String, List<BudgetFacts>> budgets = new HashMap<>();

    /** The claimant is the pod, or its gang's member of the lowest priority. Its own promises must be lifted. */
    Victims(ClusterState state, PodFacts claimant, Means means, Set<String> stuck) {
        this.stuck = stuck;
        this.state = state;
        this.claimant = claimant;
        this.means = means;
        state.promised().stream()
                .map(row -> requireNonNull(row.getPromise()))
                .filter(Promise::getEvicts)
                .forEach(promise -> doomed.addAll(promise.getLeaving()));
        // A budget's status may not show evictions that are under way.
        doomed.stream()
                .flatMap(uid -> Stream.ofNullable(state.pod(uid)))
                .forEach(row -> budgetsOf(row).forEach(budget -> spent.merge(budget, 1, Integer::sum)));
    }

    /** Takes those pods out of the trial's state, or returns why they may not be made to leave. */
    public static @Nullable String clear(Trial trial, PodFacts claimant, List<String> leaving, boolean evicts) {
        Victims victims = new Victims(trial.state(), claimant, evicts ? Means.EVICTION : Means.PATIENCE, Set.of());
        List<PodRow> rows = leaving.stream()
                .distinct()
                .flatMap(uid -> Stream.ofNullable(trial.state().pod(uid)))
                .toList();
        List<PodRow> all = rows.stream().allMatch(row -> row.getHolding() != null && victims.mayGo(row))
                ? victims.with(rows)
                : null;
        if (all == null || all.size() != rows.size()) {
            return "a pod that would have to leave is protected, or its gang would be broken up";
        }
        rows.forEach(row -> trial.remove(row.getPod()));
        return null;
    }

    /** The node's holders and promises that might go, those most worth keeping first. */
    List<PodRow> on(NodeState node) {
        if (means == Means.PATIENCE && !node.promised().isEmpty()) {
            return List.of(); // An earlier promise there would have to wait for these pods too.
        }
        return Stream.concat(node.holders().values().stream(), node.promised().stream())
                .filter(row -> mayGo(row) && !stuck.contains(row.getPod().getUid()))
                .sorted(Comparator.comparing(this::isFree)
                        .thenComparing(row -> -(long) row.getPod().getPriority())
                        .thenComparing(row -> row.getHolding() == null
                                ? Instant.EPOCH
                                : row.getHolding().getSince()))
                .toList();
    }

    /** Those pods and whoever must go with them; null if a budget or a protected member of a gang forbids that. */
    @Nullable
    List<PodRow> with(List<PodRow> rows) {
        Map<String, PodRow> all = new LinkedHashMap<>();
        rows.forEach(row -> all.put(row.getPod().getUid(), row));
        if (means != Means.EVICTION) {
            return rows;
        }
        List<String> touched = rows.stream()
                .filter(row -> !isFree(row))
                .flatMap(row -> Stream.ofNullable(row.getPod().getMember()))
                .map(Membership::getGang)
                .distinct()
                .toList();
        for (String name : touched) {
            Gang gang = gangs.computeIfAbsent(name, unused -> Gang.of(state, name));
            List<PodRow> rest = gang.placed().stream()
                    .filter(row -> !all.containsKey(row.getPod().getUid())
                            && !chosen.containsKey(row.getPod().getUid())
                            && !isFree(row))
                    .toList();
            if (gang.facts() == null || gang.missingFrom(rest.stream().map(PodRow::getPod)) > 0) {
                rest.forEach(row -> all.put(row.getPod().getUid(), row));
            }
        }
        IdentityHashMap<BudgetFacts, Integer> more = new IdentityHashMap<>();
        for (PodRow row : all.values()) {
            if (!mayGo(row)
                    || (!isFree(row)
                            && budgetsOf(row)
                                    .anyMatch(budget ->
                                            spent.getOrDefault(budget, 0) + more.merge(budget, 1, Integer::sum)
                                                    > budget.getAllowed()))) {
                return null;
            }
        }
        return List.copyOf(all.values());
    }

    /** Takes what {@link #with} has returned. */
    void choose(List<PodRow> rows) {
        for (PodRow row : rows) {
            chosen.put(row.getPod().getUid(), row);
            if (!isFree(row)) {
                budgetsOf(row).forEach(budget -> spent.merge(budget, 1, Integer::sum));
            }
        }
    }

    List<PodRow> chosen() {
        return List.copyOf(chosen.values());
    }

    Cost cost(List<PodRow> rows) {
        List<PodRow> costly = rows.stream().filter(row -> !isFree(row)).toList();
        return new Cost(
                costly.size(),
                costly.stream()
                        .mapToInt(row -> row.getPod().getPriority())
                        .max()
                        .orElse(Integer.MIN_VALUE),
                costly.stream().mapToLong(row -> Demands.cards(row.getPod())).sum(),
                rows.size() - costly.size(),
                costly.stream()
                        .mapToLong(row ->
                                requireNonNull(row.getHolding()).getSince().toEpochMilli())
                        .min()
                        .orElse(0));
    }

    /** It is leaving in any case, or has only a promise. */
    boolean isFree(PodRow row) {
        return row.getHolding() == null
                || row.getPod().getTerminating()
                || doomed.contains(row.getPod().getUid());
    }

    private boolean mayGo(PodRow row) {
        PodFacts pod = row.getPod();
        Holding holding = row.getHolding();
        boolean lower = pod.getPriority() < claimant.getPriority();
        if (pod.getMember() != null
                && claimant.getMember() != null
                && pod.getMember().getGang().equals(claimant.getMember().getGang())) {
            return false;
        } else if (holding == null) {
            return lower;
        }
        return holding.getBound()
                && switch (means) {
                    case PROMISES_ONLY -> false;
                    case EVICTION -> lower && (pod.getEvictable() || pod.getTerminating());
                    case PATIENCE -> Demands.hasDevices(pod) || pod.getTerminating();
                };
    }

    private Stream<BudgetFacts> budgetsOf(PodRow row) {
        return budgets.computeIfAbsent(row.getPod().getNamespace(), state.fixtures()::budgetsOf).stream()
                .filter(budget ->
                        Selections.matches(budget.getPods(), row.getPod().getLabels()::get));
    }
}
