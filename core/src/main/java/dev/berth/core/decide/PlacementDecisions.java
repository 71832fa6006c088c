package dev.berth.core.decide;

import dev.berth.core.place.Cause;
import dev.berth.core.place.Checks;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Shape;
import dev.berth.core.place.Verdict;
import dev.berth.core.state.ClusterState;
import dev.berth.schemas.Place;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PlacementRejected;
import dev.berth.schemas.PlacementWithdrawn;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Withdraw;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.specific.SpecificRecord;

/** What the scheduler proposes. The ledger checks it all again, on the state of this moment. */
final class PlacementDecisions {
    private PlacementDecisions() {}

    static List<SpecificRecord> place(ClusterState state, Place command, Instant now) {
        PodRow row = state.pod(command.getUid());
        if (row == null || row.getHolding() != null || command.getAttempt() <= row.getAttempt()) {
            return List.of(); // A repeat, or overtaken by an event that the scheduler is about to read.
        }
        if (!state.header().getSynced()) {
            return reject(command, "the ledger is reconciling with the cluster");
        }
        Verdict verdict = new Checks(state, Shape.of(state, row.getPod()))
                .verify(state.node(command.getNode()), command.getPicks(), command.getClaimPicks());
        if (verdict instanceof Fit fit) {
            List<SpecificRecord> events = new ArrayList<>(fit.claimReservations(state, row.getPod(), now));
            events.add(new Placed(command.getUid(), command.getAttempt(), fit.reservation(now)));
            return events;
        }
        return reject(command, ((Cause) verdict).phrase());
    }

    static List<SpecificRecord> reject(Place command, String reason) {
        return List.of(new PlacementRejected(command.getUid(), command.getAttempt(), command.getNode(), reason));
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
