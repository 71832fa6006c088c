package dev.berth.core.place;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.core.place.Candidates.Option;
import dev.berth.core.place.Cause.Kind;
import dev.berth.core.select.DeviceView;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.AttributeRule;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.ClaimPick;
import dev.berth.schemas.ClaimSpec;
import dev.berth.schemas.Device;
import dev.berth.schemas.Want;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses devices on one node for all of a pod's claims together, request by request, and backs up when it must. Given
 * picks, it is the same search with no other devices to choose from, so a check cannot differ from a search.
 */
final class ClaimSearch {
    /** Devices that keep no pod waiting and no other node from anything, then the smallest part of the fullest card. */
    private static final Comparator<Option> BEST_FIRST = Comparator.<Option, Boolean>comparing(
                    option -> !option.device().pooled().getReadyConditions().isEmpty())
            .thenComparing(option -> option.device().node().name().isEmpty())
            .thenComparingLong(option -> option.device().capacity(Capacities.MEMORY_MIB)
                    - option.device().used(Capacities.MEMORY_MIB))
            .thenComparing(option -> !option.device().isInUse()
                    && option.device().pooled().getCounters().keySet().stream().noneMatch(option.pool()::isDrawnOn));

    /** One alternative of one request. {@code options} are those that would do if the pod wanted nothing else. */
    private record Way(
            int claim,
            Want want,
            List<AttributeRule> rules,
            int count,
            List<Option> options,
            @Nullable Cause failure) {}

    private final Candidates candidates;
    private final Fit cards;
    private final List<ClaimSpec> specs;
    private final @Nullable List<List<ClaimPick>> picks;
    private final long effortLimit;
    private final List<List<Way>> requests = new ArrayList<>();
    private final List<Option> chosen = new ArrayList<>();
    private final List<Way> chosenFor = new ArrayList<>();
    private Cause nearestMiss = Cause.of(Kind.WRONG_DEVICES);
    private @Nullable Cause failure;
    private int fallbacks;

    /** Takes the fit of the pod's other asks, whose cards it keeps clear of. */
    ClaimSearch(Candidates candidates, Fit cards, List<ClaimSpec> specs, @Nullable List<List<ClaimPick>> picks) {
        this.candidates = candidates;
        this.cards = cards;
        this.specs = specs;
        this.picks = picks;
        this.effortLimit = candidates.effort() + Limits.EFFORT_PER_NODE;
    }

    Verdict run() {
        for (int claim = 0; claim < specs.size(); claim++) {
            for (List<Want> alternatives : specs.get(claim).getRequests()) {
                Cause hopeless = addRequest(claim, alternatives);
                if (hopeless != null) {
                    return hopeless;
                }
            }
        }
        if (!serve(0)) {
            return requireNonNullElse(failure, nearestMiss);
        }
        List<List<ClaimGrant>> grants = IntStream.range(0, specs.size())
                .mapToObj(claim ->
                        chosenFor(claim).mapToObj(i -> chosen.get(i).grant()).toList())
                .toList();
        return new Fit(cards.node(), cards.grants(), Map.of(), new Allotment(grants, fallbacks));
    }

    /** Returns why no alternative could serve the request, even if it were the only one. */
    private @Nullable Cause addRequest(int claim, List<Want> alternatives) {
        List<Way> ways = new ArrayList<>();
        Cause nearest = Cause.of(Kind.GONE);
        for (Want want : alternatives) {
            Candidates.Matches matches = matches(claim, want);
            int count = want.getCount() == null ? Math.max(1, matches.options().size()) : want.getCount();
            List<Option> free = new ArrayList<>();
            Cause shortage = new Cause(
                    Kind.NO_MATCH, want.getName(), count, matches.options().size());
            for (Option option : matches.options()) {
                Cause refusal = option.refusal() != null ? option.refusal() : refusalBesideCards(option);
                if (refusal == null) {
                    free.add(option);
                } else if (matches.options().size() >= count) {
                    shortage = shortage.kind() == Kind.NO_MATCH ? refusal : shortage.or(refusal);
                }
            }
            nearest = nearest.or(new Cause(shortage.kind(), shortage.detail(), count, free.size()));
            if (picks == null) {
                free.sort(BEST_FIRST);
            }
            List<AttributeRule> rules = specs.get(claim).getRules().stream()
                    .filter(rule -> binds(rule, want))
                    .toList();
            ways.add(new Way(claim, want, rules, count, free, matches.failure()));
        }
        requests.add(ways);
        if (isExhausted()) {
            return failure;
        }
        for (Way way : ways) {
            if (way.options().size() >= way.count()) {
                return null;
            } else if (way.failure() != null) {
                return way.failure();
            }
        }
        return nearest;
    }

    private Candidates.Matches matches(int claim, Want want) {
        NodeState node = cards.node();
        List<String> picked = picks == null
                ? null
                : picks.get(claim).stream()
                        .filter(pick -> pick.getRequest().equals(want.getName()))
                        .map(ClaimPick::getDevice)
                        .toList();
        if (picked != null && (picked.isEmpty() || want.getCount() != null)) {
            return candidates.among(node, want, picked);
        }
        Candidates.Matches matches = candidates.on(node, want, effortLimit);
        if (want.getCount() != null) {
            return matches;
        }
        Cause unknown = matches.failure() != null ? matches.failure() : candidates.unsettled(node);
        if (unknown == null
                && picked != null
                && !Set.copyOf(picked)
                        .equals(matches.options().stream()
                                .map(option -> option.device().id())
                                .collect(Collectors.toSet()))) {
            unknown = Cause.of(Kind.WRONG_DEVICES);
        }
        return unknown == null ? matches : new Candidates.Matches(List.of(), unknown);
    }

    private @Nullable Cause refusalBesideCards(Option option) {
        boolean clash = !option.grant().getAmounts().isEmpty()
                && cards.grants().stream()
                        .anyMatch(grant -> option.device()
                                .rivals(requireNonNull(cards.node().devices().get(grant.getDevice()))));
        return clash ? Cause.of(Kind.OTHER_DIALECT) : Candidates.refusal(option, List.of());
    }

    private boolean serve(int request) {
        if (request == requests.size()) {
            return true;
        }
        List<Way> ways = requests.get(request);
        for (int rank = 0; rank < ways.size() && failure == null; rank++) {
            Way way = ways.get(rank);
            if (chosenFor(way.claim()).count() + way.count() > Limits.DEVICES_PER_CLAIM) {
                nearestMiss =
                        nearestMiss.or(Cause.of(Kind.TOO_MANY_DEVICES, Integer.toString(Limits.DEVICES_PER_CLAIM)));
            } else if (choose(request, way, way.options(), way.count())) {
                fallbacks += rank;
                return true;
            }
            failure = failure == null ? way.failure() : failure;
        }
        return false;
    }

    private boolean choose(int request, Way way, List<Option> options, int missing) {
        if (missing == 0) {
            return serve(request + 1);
        }
        candidates.spend(options.size());
        List<Option> open =
                options.stream().filter(option -> admits(way, option)).toList();
        Set<Object> tried = new HashSet<>();
        for (int i = 0; i + missing <= open.size() && !isExhausted(); i++) {
            Option option = open.get(i);
            if (tried.isEmpty() || !tried.contains(likeness(option))) {
                chosen.add(option);
                chosenFor.add(way);
                if (choose(request, way, open.subList(i + 1, open.size()), missing - 1)) {
                    return true;
                }
                chosen.remove(chosen.size() - 1);
                chosenFor.remove(chosenFor.size() - 1);
                tried.add(likeness(option));
            }
        }
        return false;
    }

    private boolean admits(Way way, Option option) {
        Cause cause = chosen.isEmpty() ? null : Candidates.refusal(option, chosen);
        // Admin access occupies nothing, but the requests of one claim still get different devices.
        if (cause == null
                && !option.device().pooled().getShareable()
                && chosenFor(way.claim()).anyMatch(i -> chosen.get(i).device() == option.device())) {
            cause = Cause.of(Kind.DEVICES_TAKEN, way.want().getName());
        }
        for (int i = 0; i < way.rules().size() && cause == null; i++) {
            AttributeRule rule = way.rules().get(i);
            Object value = attribute(option, rule);
            boolean kept = value != null
                    && chosenFor(way.claim())
                            .filter(other -> binds(rule, chosenFor.get(other).want()))
                            .allMatch(other -> value.equals(attribute(chosen.get(other), rule)) != rule.getDistinct());
            cause = kept
                    ? null
                    : Cause.of(rule.getDistinct() ? Kind.NOT_APART : Kind.NOT_TOGETHER, rule.getAttribute());
        }
        nearestMiss = nearestMiss.or(cause);
        return cause == null;
    }

    /** Equal for devices that nothing in this search tells apart. Where one of them led nowhere, all do. */
    private Object likeness(Option option) {
        DeviceState device = option.device();
        if (device.pooled().getShareable()
                || !device.rivals().isEmpty()
                || chosen.stream().anyMatch(other -> other.device() == device)) {
            return device;
        }
        List<Object> traits =
                new ArrayList<>(List.of(option.pool(), device.pooled().getCounters()));
        for (List<Way> ways : requests) {
            for (Way way : ways) {
                candidates.spend(1 + way.options().size() / 16);
                traits.add(way.options().stream().anyMatch(other -> other.device() == device));
                way.rules().forEach(rule -> traits.add(Optional.ofNullable(attribute(option, rule))));
            }
        }
        return traits;
    }

    private boolean isExhausted() {
        if (failure == null && candidates.effort() > effortLimit) {
            failure = Cause.of(Kind.SEARCH_EXHAUSTED);
        }
        return failure != null;
    }

    /** The positions of the claim's choices so far. */
    private IntStream chosenFor(int claim) {
        return IntStream.range(0, chosen.size()).filter(i -> chosenFor.get(i).claim() == claim);
    }

    private static boolean binds(AttributeRule rule, Want want) {
        return rule.getRequests().isEmpty()
                || rule.getRequests().stream()
                        .anyMatch(name ->
                                want.getName().equals(name) || want.getName().startsWith(name + "/"));
    }

    private static @Nullable Object attribute(Option option, AttributeRule rule) {
        Device device = option.device().device();
        return DeviceView.lookUp(option.device().pooled().getAttributes(), device.getResource(), rule.getAttribute());
    }
}
