package dev.berth.core.place;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.core.Selections;
import dev.berth.core.place.Cause.Kind;
import dev.berth.core.select.CelSelector;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.core.state.Pool;
import dev.berth.schemas.AllocatedDevice;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.NodeTaint;
import dev.berth.schemas.Want;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the pooled devices that could serve a request, each taken by itself. Good while {@link Pools#stamp} stays. */
final class Candidates {
    private static final int SELECTOR_STEPS_PER_EFFORT = 4;

    /** One device that matches, and why it cannot be had, if it cannot. */
    record Option(
            DeviceState device,
            Pool pool,
            ClaimGrant grant,
            @Nullable Cause refusal) {}

    /** The devices that match. A selector's failure on a device cuts the list short there, as it ends Kubernetes' search. */
    record Matches(List<Option> options, @Nullable Cause failure) {}

    private final ClusterState state;

    /** The devices that are on no one node are judged once for all nodes. */
    private final IdentityHashMap<Want, List<Option>> roaming = new IdentityHashMap<>();

    private final IdentityHashMap<Want, List<CelSelector>> selectors = new IdentityHashMap<>();
    private long effort;

    /** Spent on judging those, which is no one node's cost. */
    private long roamingEffort;

    Candidates(ClusterState state) {
        this.state = state;
    }

    long effort() {
        return effort;
    }

    void spend(int looks) {
        effort += looks;
    }

    /** Stops early once the effort has passed the limit. */
    Matches on(NodeState node, Want want, long effortLimit) {
        List<Option> options = new ArrayList<>();
        for (DeviceState device : node.devices().values()) {
            if (device.isPooled() && effort <= effortLimit) {
                Stream.ofNullable(judge(want, device)).forEach(options::add);
            }
        }
        for (Option option : roaming.computeIfAbsent(want, this::judgeRoaming)) {
            if (++effort <= effortLimit
                    && Selections.matches(option.device().pooled().getReach(), node::label)) {
                options.add(option);
            }
        }
        return upToFailure(options);
    }

    /** Looks at these devices alone. */
    Matches among(NodeState node, Want want, List<String> ids) {
        return upToFailure(ids.stream()
                .distinct()
                .flatMap(id -> Stream.ofNullable(state.pools().device(id)))
                .filter(device -> device.node() == node
                        || (device.node().name().isEmpty()
                                && Selections.matches(device.pooled().getReach(), node::label)))
                .flatMap(device ->
                        Stream.ofNullable(device.node() == node ? judge(want, device) : judgeAside(want, device)))
                .toList());
    }

    /** Why nobody can say which devices are all of those that the node reaches. */
    @Nullable
    Cause unsettled(NodeState node) {
        return state.pools().unsettled().stream()
                .filter(pool -> Selections.matches(pool.getReach(), node::label))
                .map(pool -> Cause.of(Kind.POOL_UNSETTLED, pool.getProblem() == null ? "incomplete" : "invalid"))
                .findFirst()
                .orElse(null);
    }

    /** Null if the device is in working order, as far as the request cares. */
    static @Nullable Cause unsuitable(Want want, DeviceState device, Pool pool) {
        if (pool.facts() == null || pool.facts().getProblem() != null) {
            return Cause.of(Kind.POOL_UNSETTLED, "invalid");
        }
        if (device.device().getUnserved() != null) {
            return Cause.of(Kind.DEVICE_UNSERVED, device.device().getUnserved());
        }
        for (NodeTaint taint : device.pooled().getTaints()) {
            if (!Selections.tolerates(want.getTolerations(), taint)) {
                return Cause.of(Kind.DEVICE_TAINT, taint.getKey());
            }
        }
        // Whoever asks for admin access may be the one who repairs it.
        if (want.getAdmin()) {
            return null;
        }
        if (device.isGpu() && !device.node().signals().isEmpty()) {
            return Cause.of(
                    Kind.NODE_SIGNAL, Collections.min(device.node().signals().keySet()));
        }
        boolean faulty = !device.row().getSignals().isEmpty()
                || device.rivals().stream()
                        .anyMatch(rival -> rival.device().getIdentified()
                                && !rival.row().getSignals().isEmpty());
        return faulty ? Cause.of(Kind.DEVICE_UNHEALTHY) : null;
    }

    /** Null if the option fits beside its device's holders and the pod's own earlier choices. */
    static @Nullable Cause refusal(Option option, List<Option> earlier) {
        ClaimGrant grant = option.grant();
        DeviceState device = option.device();
        if (grant.getAmounts().isEmpty()) {
            return null;
        }
        if (!device.card().isEmpty()
                && device.node().hasUnknownHolder()
                && !device.rivals().isEmpty()) {
            return Cause.of(Kind.UNKNOWN_HOLDER);
        }
        List<Option> occupying = earlier.isEmpty()
                ? earlier
                : earlier.stream()
                        .filter(other -> !other.grant().getAmounts().isEmpty())
                        .toList();
        for (DeviceState rival : device.rivals()) {
            if (rival.taken(Capacities.SLOTS) > 0 || occupying.stream().anyMatch(other -> other.device() == rival)) {
                return Cause.of(Kind.OTHER_DIALECT);
            }
        }
        boolean inUse = used(device, Capacities.SLOTS, occupying) > 0;
        if (inUse
                && (!device.pooled().getShareable()
                        || used(device, Capacities.EXCLUSIVE, occupying) > 0
                        || !hasRoom(option, occupying))) {
            return Cause.of(Kind.DEVICES_TAKEN, grant.getRequest());
        }
        return hasCounters(option, occupying, inUse) ? null : Cause.of(Kind.NO_PARTITION, grant.getRequest());
    }

    private static boolean hasRoom(Option option, List<Option> earlier) {
        return option.device().pooled().getQuantities().entrySet().stream().allMatch(whole -> {
                    String name = Capacities.QUANTITY + whole.getKey();
                    return used(option.device(), name, earlier)
                                    + option.grant().getAmounts().getOrDefault(name, 0L)
                            <= whole.getValue();
                })
                && !option.device().overbooked();
    }

    private static long used(DeviceState device, String name, List<Option> earlier) {
        long used = device.taken(name);
        for (Option other : earlier) {
            used += other.device() == device ? other.grant().getAmounts().getOrDefault(name, 0L) : 0;
        }
        return used;
    }

    /** A device that is in use has drawn its counters already. */
    private static boolean hasCounters(Option option, List<Option> earlier, boolean inUse) {
        Map<String, Long> counters = option.device().pooled().getCounters();
        if (counters.isEmpty()) {
            return true;
        }
        Stream<DeviceState> promised = option.device().node().promised().stream()
                .flatMap(pod -> requireNonNull(pod.getPromise()).getClaimGrants().stream())
                .filter(grant -> !grant.getAmounts().isEmpty())
                .flatMap(grant -> Stream.ofNullable(option.pool().devices().get(grant.getDevice())));
        List<DeviceState> drawing = Stream.concat(
                        promised,
                        earlier.stream()
                                .filter(other -> other.pool() == option.pool())
                                .map(Option::device))
                .filter(other -> !other.isInUse())
                .distinct()
                .toList();
        for (Map.Entry<String, Long> counter : counters.entrySet()) {
            long wanted = inUse ? 0 : counter.getValue();
            for (DeviceState other : drawing) {
                wanted += other.pooled().getCounters().getOrDefault(counter.getKey(), 0L);
            }
            if (wanted > option.pool().counterLeft(counter.getKey())) {
                return false;
            }
        }
        return !option.pool().hasUnknownHolder();
    }

    private List<Option> judgeRoaming(Want want) {
        NodeState nowhere = state.node("");
        return Stream.ofNullable(nowhere)
                .flatMap(each -> each.devices().values().stream())
                .map(device -> roamingEffort > Limits.EFFORT_PER_TURN
                        ? failed(want, device, Cause.of(Kind.SEARCH_EXHAUSTED))
                        : judgeAside(want, device))
                .filter(Objects::nonNull)
                .toList();
    }

    private @Nullable Option judgeAside(Want want, DeviceState device) {
        long before = effort;
        Option option = judge(want, device);
        roamingEffort += effort - before;
        effort = before;
        return option;
    }

    /** Null if the device does not match. */
    private @Nullable Option judge(Want want, DeviceState device) {
        effort++;
        for (CelSelector selector : selectors.computeIfAbsent(
                want,
                unused -> want.getSelectors().stream().map(CelSelector::of).toList())) {
            CelSelector.Answer answer = selector.test(device.device());
            effort += 1 + answer.steps() / SELECTOR_STEPS_PER_EFFORT;
            // Kubernetes never looks at a device that is taken, unless it needs them all.
            boolean passedOver = want.getCount() != null && !want.getAdmin() && device.used(Capacities.EXCLUSIVE) > 0;
            if (answer.error() != null && !passedOver) {
                return failed(want, device, Cause.of(Kind.SELECTOR_ERROR, answer.error()));
            }
            if (!answer.matches()) {
                return null;
            }
        }
        Map<String, Long> consumed = Shares.consumption(want, device.pooled());
        if (consumed == null) {
            return null;
        }
        AllocatedDevice result = new AllocatedDevice(
                want.getName(), device.id(), want.getAdmin(), device.pooled().getShareable() ? consumed : null);
        Pool pool = state.pools().of(device);
        return new Option(device, pool, Shares.grant(result, device), unsuitable(want, device, pool));
    }

    private Option failed(Want want, DeviceState device, Cause cause) {
        return new Option(
                device, state.pools().of(device), new ClaimGrant(want.getName(), device.id(), Map.of(), null), cause);
    }

    private static Matches upToFailure(List<Option> options) {
        for (int i = 0; i < options.size(); i++) {
            Cause cause = options.get(i).refusal();
            if (cause != null && (cause.kind() == Kind.SELECTOR_ERROR || cause.kind() == Kind.SEARCH_EXHAUSTED)) {
                return new Matches(options.subList(0, i), cause);
            }
        }
        return new Matches(options, null);
    }
}
