package dev.berth.core.place;

import static java.util.Objects.requireNonNull;

import dev.berth.core.state.Charge;
import dev.berth.core.state.ClusterState;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Grant;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Promise;
import dev.berth.schemas.QuotaFacts;
import dev.berth.schemas.QuotaLimit;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Whether a pod's namespace may hold what the pod would take. Every quota must hold, and a limit of zero allows none. */
final class QuotaFit {
    private record Room(String name, QuotaLimit limit, long least, long available) {}

    private final List<Room> rooms = new ArrayList<>();

    QuotaFit(ClusterState state, Shape shape) {
        List<Ask> asks = shape.demand().getAsks();
        for (QuotaFacts quota :
                asks.isEmpty() ? List.<QuotaFacts>of() : state.fixtures().quotasOf(shape.namespace())) {
            for (QuotaLimit limit : quota.getLimits()) {
                long available = Math.max(
                        0,
                        limit.getAmount()
                                - state.usage().of(shape.namespace(), limit)
                                - promised(state, shape.namespace(), limit));
                rooms.add(new Room(quota.getName(), limit, least(state, asks, limit), available));
            }
        }
    }

    boolean applies() {
        return !rooms.isEmpty();
    }

    /** With no grants, it judges the least that the pod could come to on any cards. */
    @Nullable
    Cause refusal(List<Grant> grants) {
        for (Room room : rooms) {
            QuotaLimit limit = room.limit();
            long wanted = Math.max(charged(grants, limit), room.least());
            if (wanted > room.available()) {
                return new Cause(Cause.Kind.QUOTA, room.name() + " on " + limit.getLabel(), wanted, room.available());
            }
        }
        return null;
    }

    private static long charged(List<Grant> grants, QuotaLimit limit) {
        return Charge.of(grants).stream()
                .filter(charge -> charge.resource().equals(limit.getResource()))
                .mapToLong(charge -> charge.amount(limit.getCapacity()))
                .sum();
    }

    /** What the namespace's preemptors are about to hold, beyond what their victims in it will give back. */
    private static long promised(ClusterState state, String namespace, QuotaLimit limit) {
        long gained = 0;
        Set<String> leaving = new HashSet<>();
        for (PodRow row : state.promised()) {
            Promise promise = requireNonNull(row.getPromise());
            if (promise.getEvicts() && row.getPod().getNamespace().equals(namespace)) {
                gained += charged(promise.getGrants(), limit);
                leaving.addAll(promise.getLeaving());
            }
        }
        long returned = leaving.stream()
                .map(state::pod)
                .filter(row -> row != null
                        && row.getHolding() != null
                        && row.getPod().getNamespace().equals(namespace))
                .mapToLong(row -> charged(requireNonNull(row.getHolding()).getGrants(), limit))
                .sum();
        return Math.max(0, gained - returned);
    }

    private static long least(ClusterState state, List<Ask> asks, QuotaLimit limit) {
        long lasting = 0;
        long peak = 0;
        for (Ask ask : asks) {
            if (ask.getResource().equals(limit.getResource())) {
                long now = lasting + ask.getCount() * leastPerCard(state, ask, limit.getCapacity());
                lasting = ask.getPassing() ? lasting : now;
                peak = Math.max(peak, now);
            }
        }
        return peak;
    }

    private static long leastPerCard(ClusterState state, Ask ask, String capacity) {
        Integer percent = ask.getPercents().get(capacity);
        long ofSmallest = percent == null ? 0 : Math.max(1, state.smallestCard(ask.getResource()) * percent / 100);
        return ask.getAmounts().getOrDefault(capacity, ofSmallest);
    }
}
