package dev.berth.core.place;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Limits;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.Fixtures;
import dev.berth.schemas.ClaimFacts;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.ClaimSpec;
import dev.berth.schemas.ClaimUse;
import dev.berth.schemas.DeviceClassFacts;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.Selection;
import dev.berth.schemas.Want;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a pod's resource claims ask of a node. It names no claim that is in order, so pods of one template have equal needs.
 *
 * @param specs of the claims that hold nothing yet, with their classes' selectors before their own
 * @param reach of those that hold devices
 */
public record ClaimNeeds(List<ClaimSpec> specs, List<Selection> reach, List<String> obstacles) {
    public static final ClaimNeeds NONE = new ClaimNeeds(List.of(), List.of(), List.of());

    static ClaimNeeds of(ClusterState state, PodFacts pod) {
        if (pod.getClaims().isEmpty()) {
            return NONE;
        }
        ClaimNeeds needs = new ClaimNeeds(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        for (ClaimUse use : pod.getClaims()) {
            String problem = needs.add(state, pod, use);
            if (use.getName().isEmpty()) {
                needs.obstacles.add("its resource claim has not been made from its template yet");
            } else if (problem != null) {
                needs.obstacles.add("the resource claim " + use.getName() + " " + problem);
            }
        }
        Set<String> selectors = needs.specs.stream()
                .flatMap(spec -> spec.getRequests().stream())
                .flatMap(List::stream)
                .flatMap(want -> want.getSelectors().stream())
                .collect(Collectors.toSet());
        if (selectors.size() > Limits.SELECTORS_PER_POD
                || selectors.stream().mapToInt(String::length).sum() > Limits.SELECTOR_CHARS_PER_POD) {
            needs.obstacles.add("its claims have over " + Limits.SELECTORS_PER_POD + " different selectors, or over "
                    + Limits.SELECTOR_CHARS_PER_POD / 1024 + " KiB of them");
        }
        return needs;
    }

    /** Returns what is wrong with the claim, if anything. */
    private @Nullable String add(ClusterState state, PodFacts pod, ClaimUse use) {
        ClaimRow row = state.claims().named(use.getName());
        if (row == null) {
            return "does not exist";
        }
        ClaimFacts claim = row.getClaim();
        if (claim.getObstacle() != null) {
            return claim.getObstacle();
        }
        if (use.getGenerated() && !claim.getOwner().equals(pod.getUid())) {
            return "was not made for this pod";
        }
        return row.getHolding() == null
                ? addUnallocated(state, claim.getSpec())
                : addHeld(state, pod, claim, row.getHolding());
    }

    private @Nullable String addUnallocated(ClusterState state, ClaimSpec spec) {
        List<List<Want>> requests = new ArrayList<>();
        for (List<Want> alternatives : spec.getRequests()) {
            List<Want> resolved = new ArrayList<>();
            for (Want want : alternatives) {
                DeviceClassFacts deviceClass =
                        state.fixtures().get(Fixtures.classKey(want.getDeviceClass()), DeviceClassFacts.class);
                if (deviceClass == null) {
                    return "asks for the device class " + want.getDeviceClass() + ", which does not exist";
                }
                List<String> selectors = Stream.concat(
                                deviceClass.getSelectors().stream(), want.getSelectors().stream())
                        .toList();
                resolved.add(new Want(
                        want.getName(),
                        want.getDeviceClass(),
                        selectors,
                        want.getCount(),
                        want.getAdmin(),
                        want.getTolerations(),
                        want.getQuantities()));
            }
            requests.add(resolved);
        }
        specs.add(new ClaimSpec(requests, spec.getRules()));
        return null;
    }

    private @Nullable String addHeld(ClusterState state, PodFacts pod, ClaimFacts claim, ClaimHolding holding) {
        if (holding.getAbandoned()) {
            return "is giving its devices back, to be allocated anew";
        }
        Set<String> consumers = new HashSet<>(holding.getConsumers());
        consumers.addAll(state.claims().holdersOf(claim.getName()));
        consumers.add(pod.getUid());
        if (consumers.size() > Limits.CONSUMERS_PER_CLAIM) {
            return "has " + Limits.CONSUMERS_PER_CLAIM + " pods, which is the limit";
        }
        if (!holding.getAllocated() && hasLapsed(state, claim.getSpec(), holding)) {
            return "has reserved a device that can no longer be granted";
        }
        Stream.ofNullable(holding.getReach()).forEach(reach::add);
        return null;
    }

    /** A reservation can outlive a restart, and its devices may change meanwhile. */
    private static boolean hasLapsed(ClusterState state, ClaimSpec spec, ClaimHolding holding) {
        return state.pools().isOverbooked(holding)
                || holding.getGrants().stream().anyMatch(grant -> {
                    DeviceState device = state.pools().device(grant.getDevice());
                    return device == null
                            || spec.getRequests().stream()
                                    .flatMap(List::stream)
                                    .anyMatch(want -> want.getName().equals(grant.getRequest())
                                            && Candidates.unsuitable(
                                                            want,
                                                            device,
                                                            state.pools().of(device))
                                                    != null);
                });
    }

    /** Of its claims that are yet to be allocated. A request for all devices counts as one. */
    public long fewestDevices() {
        return specs.stream()
                .flatMap(spec -> spec.getRequests().stream())
                .mapToLong(ways -> ways.stream()
                        .mapToLong(want -> want.getAdmin() ? 0 : requireNonNullElse(want.getCount(), 1))
                        .min()
                        .orElse(0))
                .sum();
    }
}
