package dev.berth.core.place;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Selections;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.core.state.Pools;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimPick;
import dev.berth.schemas.Rule;
import dev.berth.schemas.Selection;
import java.time.Instant;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Devices for those of a pod's claims that hold none yet.
 *
 * @param grants for each such claim
 * @param fallbacks how many alternatives were passed over, in all of their requests
 */
public record Allotment(List<List<ClaimGrant>> grants, int fallbacks) {
    static final Allotment NONE = new Allotment(List.of(), 0);

    /** The grants as {@code Place} names them. */
    public List<List<ClaimPick>> picks() {
        return grants.stream()
                .map(claim -> claim.stream()
                        .map(grant -> new ClaimPick(grant.getRequest(), grant.getDevice()))
                        .toList())
                .toList();
    }

    ClaimHolding reservation(int claim, Pools pools, NodeState node, Instant since) {
        Set<Rule> rules = new LinkedHashSet<>();
        boolean pinned = false;
        for (ClaimGrant grant : grants.get(claim)) {
            DeviceState device = requireNonNull(pools.device(grant.getDevice()));
            pinned |= device.node() == node || device.pooled().getBindsToNode();
            // A device's own reach has one term.
            Stream.ofNullable(device.pooled().getReach())
                    .flatMap(reach -> reach.getTerms().stream())
                    .forEach(rules::addAll);
        }
        Selection reach = pinned
                ? Selections.ofNode(node.name())
                : rules.isEmpty() ? null : new Selection(List.of(List.copyOf(rules)));
        return new ClaimHolding(Selections.soleNode(reach), reach, grants.get(claim), since, false, List.of(), false);
    }
}
