package dev.berth.core.decide;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Fixtures;
import dev.berth.schemas.ClaimEpoch;
import dev.berth.schemas.CloseGap;
import dev.berth.schemas.ClusterRow;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.EpochGranted;
import dev.berth.schemas.GapClosed;
import dev.berth.schemas.GapOpened;
import dev.berth.schemas.RemoveClaim;
import dev.berth.schemas.RemoveFixture;
import dev.berth.schemas.RemoveNode;
import dev.berth.schemas.Sweep;
import dev.berth.schemas.WriterRole;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.avro.specific.SpecificRecord;

/** Who may write, and whether the ledger's view of the cluster is whole. */
final class SyncDecisions {
    private SyncDecisions() {}

    static boolean isCurrent(ClusterState state, WriterRole role, long epoch) {
        EpochGranted grant = state.epoch(role);
        return grant != null && grant.getEpoch() == epoch;
    }

    /** Any new writer opens a gap: nobody can say what happened since the last one was heard from. */
    static List<SpecificRecord> claim(ClusterState state, WriterRole role, ClaimEpoch claim, Instant since) {
        String owner = state.header().getClusterUid();
        EpochGranted last = state.epoch(role);
        if ((!owner.isEmpty() && !owner.equals(claim.getClusterUid()))
                || (last != null && last.getToken().equals(claim.getToken()))) {
            return List.of();
        }
        long epoch = last == null ? 1 : last.getEpoch() + 1;
        List<SpecificRecord> events = new ArrayList<>();
        events.add(new EpochGranted(role, epoch, claim.getToken(), claim.getClusterUid()));
        events.addAll(openGap(state, since, "a new " + role.name().toLowerCase(Locale.ROOT) + " took over"));
        return events;
    }

    static List<SpecificRecord> openGap(ClusterState state, Instant since, String reason) {
        ClusterRow header = state.header();
        boolean open = !header.getSynced() && header.getGap() > 0;
        return open ? List.of() : List.of(new GapOpened(header.getGap() + 1, since, reason));
    }

    static List<SpecificRecord> closeGap(ClusterState state, CloseGap command) {
        boolean answers = !state.header().getSynced() && state.header().getGap() == command.getGap();
        return answers ? List.of(new GapClosed(command.getGap())) : List.of();
    }

    /** The sweep as one command for each object that vanished, since together they could outgrow a record. */
    static List<SpecificRecord> vanished(ClusterState state, Sweep sweep) {
        Set<String> live = new HashSet<>(sweep.getLive());
        Predicate<String> gone = key -> key.compareTo(sweep.getAfter()) > 0
                && (sweep.getThrough() == null || key.compareTo(sweep.getThrough()) <= 0)
                && !live.contains(key);
        return switch (sweep.getKind()) {
            case NODE ->
                state.nodes().keySet().stream()
                        .filter(gone)
                        .<SpecificRecord>map(RemoveNode::new)
                        .toList();
            case FIXTURE ->
                state.fixtures().byKey().keySet().stream()
                        .filter(gone)
                        .filter(key -> !Fixtures.isLedgersOwn(key))
                        .sorted()
                        .<SpecificRecord>map(RemoveFixture::new)
                        .toList();
            case CLAIM ->
                state.claims().all().stream()
                        .map(row -> row.getClaim().getName())
                        .filter(gone)
                        .sorted()
                        .<SpecificRecord>map(RemoveClaim::new)
                        .toList();
            case POD ->
                state.pods().stream()
                        .map(row -> row.getPod().getUid())
                        .filter(gone)
                        .sorted()
                        .<SpecificRecord>map(uid -> new EndPod(uid, EndReason.VANISHED))
                        .toList();
        };
    }
}
