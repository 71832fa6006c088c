package dev.berth.scheduler.bind;

import dev.berth.core.state.Claims;
import dev.berth.core.state.Pools;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.Pooled;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One of a placed pod's claims, as the ledger had it then.
 *
 * @param row null if the claim is gone
 * @param devices those of its holding that are listed, by id
 */
public record ClaimPlan(String name, @Nullable ClaimRow row, Map<String, Pooled> devices) {
    public static ClaimPlan of(String name, @Nullable ClaimRow row, Pools pools) {
        Map<String, Pooled> devices = new HashMap<>();
        for (ClaimGrant grant : Claims.grantsOf(row)) {
            Optional.ofNullable(pools.device(grant.getDevice()))
                    .ifPresent(device -> devices.put(device.id(), device.pooled()));
        }
        return new ClaimPlan(name, row, devices);
    }

    /** It has a reservation, which the binder is to write as its allocation. */
    boolean isUnwritten() {
        ClaimHolding holding = row == null ? null : row.getHolding();
        return holding != null
                && !holding.getAllocated()
                && !holding.getAbandoned()
                && holding.getGrants().stream().allMatch(grant -> devices.containsKey(grant.getDevice()));
    }
}
