package dev.berth.core.decide;

import static java.util.Objects.requireNonNull;

import dev.berth.core.place.Cause;
import dev.berth.core.place.Checks;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Shape;
import dev.berth.core.place.Verdict;
import dev.berth.core.plan.Gang;
import dev.berth.core.plan.Trial;
import dev.berth.core.plan.Victims;
import dev.berth.core.state.ClusterState;
import dev.berth.schemas.HoldRoom;
import dev.berth.schemas.Place;
import dev.berth.schemas.PlaceGang;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PlacementRejected;
import dev.berth.schemas.PlacementWithdrawn;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.ReleaseRoom;
import dev.berth.schemas.RoomHeld;
import dev.berth.schemas.RoomReleased;
import dev.berth.schemas.Withdraw;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** What the scheduler proposes. The ledger checks it all again, on the state of this moment. */
final class PlacementDecisions {
    private PlacementDecisions() {}

    static List<Place> placesOf(Object command) {
        if (command instanceof Place place) {
            return List.of(place);
        }
        return command instanceof PlaceGang gang
                ? gang.getMembers()
                : command instanceof HoldRoom hold ? hold.getPlaces() : List.of();
    }

    static List<SpecificRecord> place(ClusterState state, List<Place> places, Instant now) {
        return decide(state, places, trial -> null, (place, pod, fit) -> {
            List<SpecificRecord> events = new ArrayList<>(fit.claimReservations(state, pod, now));
            events.add(new Placed(place.getUid(), place.getAttempt(), fit.reservation(now)));
            return events;
        });
    }

    static List<SpecificRecord> hold(ClusterState state, HoldRoom command) {
        List<Place> places = command.getPlaces();
        return decide(
                state,
                places,
                trial -> Victims.clear(
                        trial,
                        requireNonNull(state.pod(places.get(0).getUid())).getPod(),
                        command.getLeaving(),
                        command.getEvicts()),
                (place, pod, fit) -> List.of(new RoomHeld(
                        place.getUid(),
                        place.getAttempt(),
                        fit.promise(
                                place.equals(places.get(0)) ? command.getLeaving() : List.of(), command.getEvicts()))));
    }

    static List<SpecificRecord> release(ClusterState state, ReleaseRoom command) {
        PodRow row = state.pod(command.getUid());
        return row == null || row.getPromise() == null
                ? List.of()
                : List.of(new RoomReleased(command.getUid(), command.getReason()));
    }

    static List<SpecificRecord> reject(List<Place> places, String reason) {
        return places.stream()
                .<SpecificRecord>map(
                        place -> new PlacementRejected(place.getUid(), place.getAttempt(), place.getNode(), reason))
                .toList();
    }

    private interface Acceptance {
        List<SpecificRecord> of(Place place, PodFacts pod, Fit fit);
    }

    /** Each place is checked with those before it in place. {@code preparation} returns a refusal, or null. */
    private static List<SpecificRecord> decide(
            ClusterState state,
            List<Place> places,
            Function<Trial, @Nullable String> preparation,
            Acceptance acceptance) {
        // The others are repeats, or overtaken by an event that the scheduler is about to read.
        List<Place> open = places.stream()
                .filter(place -> isOpen(state.pod(place.getUid()), place))
                .toList();
        if (open.isEmpty() || open.stream().map(Place::getUid).distinct().count() < places.size()) {
            return reject(open, "another member of its gang has changed");
        }
        if (!state.header().getSynced()) {
            return reject(places, "the ledger is reconciling with the cluster");
        }
        List<SpecificRecord> events = new ArrayList<>();
        List<PodFacts> pods = places.stream()
                .map(place -> requireNonNull(state.pod(place.getUid())).getPod())
                .toList();
        boolean alone = pods.size() == 1 && pods.get(0).getMember() == null;
        try (Trial trial = new Trial(state)) {
            trial.liftPromises(pods);
            String refusal = preparation.apply(trial);
            for (int i = 0; i < places.size() && refusal == null; i++) {
                Place place = places.get(i);
                Verdict verdict = new Checks(state, Shape.of(state, pods.get(i)))
                        .verify(state.node(place.getNode()), place.getPicks(), place.getClaimPicks());
                if (verdict instanceof Fit fit) {
                    events.addAll(acceptance.of(place, pods.get(i), fit));
                    if (!alone) {
                        trial.reserve(pods.get(i), fit);
                    }
                } else {
                    refusal = ((Cause) verdict).phrase();
                }
            }
            refusal = refusal == null && !alone ? Gang.refusal(state, pods) : refusal;
            return refusal == null ? events : reject(places, refusal);
        }
    }

    private static boolean isOpen(@Nullable PodRow row, Place place) {
        return row != null && row.getHolding() == null && place.getAttempt() > row.getAttempt();
    }

    static List<SpecificRecord> withdraw(ClusterState state, Withdraw command) {
        PodRow row = state.pod(command.getUid());
        if (row == null
                || row.getAttempt() != command.getAttempt()
                || row.getHolding() == null
                || row.getHolding().getBound()) {
            return List.of();
        }
        long fencedThrough = Math.max(command.getAttempt(), command.getFencedThrough());
        List<SpecificRecord> events = new ArrayList<>(ClaimDecisions.leave(state, row, true));
        events.add(new PlacementWithdrawn(command.getUid(), command.getAttempt(), fencedThrough, command.getReason()));
        return events;
    }
}
