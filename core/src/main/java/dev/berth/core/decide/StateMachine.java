package dev.berth.core.decide;

import dev.berth.core.Limits;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.RowKey;
import dev.berth.core.state.Transitions;
import dev.berth.schemas.AbandonClaim;
import dev.berth.schemas.ClaimEpoch;
import dev.berth.schemas.CloseGap;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.CommandRefused;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.FaultHistory;
import dev.berth.schemas.HoldRoom;
import dev.berth.schemas.LedgerClock;
import dev.berth.schemas.ObserveClaim;
import dev.berth.schemas.ObserveFixture;
import dev.berth.schemas.ObserveNode;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.ObservePool;
import dev.berth.schemas.OpenGap;
import dev.berth.schemas.Place;
import dev.berth.schemas.PlaceGang;
import dev.berth.schemas.ReleaseRoom;
import dev.berth.schemas.RemoveClaim;
import dev.berth.schemas.RemoveFixture;
import dev.berth.schemas.RemoveNode;
import dev.berth.schemas.SignalNode;
import dev.berth.schemas.Sweep;
import dev.berth.schemas.Tick;
import dev.berth.schemas.Withdraw;
import dev.berth.schemas.WriterRole;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** One cluster's ledger: decides each command, hands the events to a journal, and only then applies them. */
public final class StateMachine {
    public static final LedgerClock NEVER_SEEN = new LedgerClock(Instant.EPOCH, Instant.EPOCH);

    /** Where decisions go. */
    public interface Journal {
        /** Takes all of a decision's events or, if they are too large for one record, none. */
        boolean append(List<SpecificRecord> decision);

        void changed(RowKey row);
    }

    private final ClusterState state;
    private Instant now;
    private Instant lastSeen;

    public StateMachine(ClusterState state, LedgerClock clock) {
        this.state = state;
        this.now = clock.getNow();
        this.lastSeen = clock.getLastSeen();
    }

    public ClusterState state() {
        return state;
    }

    public LedgerClock clock() {
        return new LedgerClock(now, lastSeen);
    }

    public void handle(CommandBatch batch, Journal journal) {
        WriterRole role = batch.getRole();
        for (Object command : batch.getCommands()) {
            if (command instanceof ClaimEpoch claim) {
                claim(batch, claim, journal);
            } else if (SyncDecisions.isCurrent(state, role, batch.getEpoch()) && roleOf(command) == role) {
                if (role == WriterRole.INGEST) {
                    advance(batch.getAt(), journal);
                }
                run(command, journal);
            }
        }
    }

    /**
     * For when commands have been lost. It ends every writer's epoch, so that each starts afresh and ingest lists the
     * cluster again. The token must be new.
     */
    public void startOver(String token, String reason, Journal journal) {
        commit(token, List.of(new CommandRefused(token, reason)), journal);
        commit(token, SyncDecisions.openGap(state, lastSeen, reason), journal);
        for (WriterRole role : WriterRole.values()) {
            if (state.epoch(role) != null) {
                commit(
                        token,
                        SyncDecisions.claim(
                                state,
                                role,
                                new ClaimEpoch(token, state.header().getClusterUid()),
                                lastSeen),
                        journal);
            }
        }
    }

    private void claim(CommandBatch batch, ClaimEpoch claim, Journal journal) {
        Instant since = lastSeen.equals(Instant.EPOCH) ? batch.getAt() : lastSeen;
        List<SpecificRecord> events = SyncDecisions.claim(state, batch.getRole(), claim, since);
        // Only ingest's clock counts, unless the ledger has no time at all yet.
        boolean tellsTime = batch.getRole() == WriterRole.INGEST || now.equals(Instant.EPOCH);
        if (!events.isEmpty() && tellsTime && batch.getAt().isAfter(now)) {
            now = batch.getAt();
        }
        commit(claim, events, journal);
    }

    private void advance(Instant to, Journal journal) {
        if (to.isAfter(now)) {
            now = to;
            if (now.isAfter(lastSeen.plus(Limits.SILENCE))) {
                run(new OpenGap("ingest was silent"), journal);
            }
        }
    }

    private void run(Object command, Journal journal) {
        if (command instanceof Sweep sweep) {
            SyncDecisions.vanished(state, sweep).forEach(each -> run(each, journal));
            return;
        }
        if (command instanceof ObservePool || command instanceof RemoveFixture) {
            FixtureDecisions.inSteps(state, command).forEach(step -> commit(command, step, journal));
            return;
        }
        commit(command, decide(command), journal);
        if ((command instanceof Tick || command instanceof CloseGap)
                && state.header().getSynced()) {
            lastSeen = now;
        }
    }

    private List<SpecificRecord> decide(Object command) {
        if (command instanceof ObservePod c) {
            return PodDecisions.observe(state, c, now);
        } else if (command instanceof Place c) {
            return PlacementDecisions.place(state, List.of(c), now);
        } else if (command instanceof PlaceGang c) {
            return PlacementDecisions.place(state, c.getMembers(), now);
        } else if (command instanceof HoldRoom c) {
            return PlacementDecisions.hold(state, c);
        } else if (command instanceof ReleaseRoom c) {
            return PlacementDecisions.release(state, c);
        } else if (command instanceof EndPod c) {
            return PodDecisions.end(state, c);
        } else if (command instanceof Withdraw c) {
            return PlacementDecisions.withdraw(state, c);
        } else if (command instanceof ObserveNode c) {
            return NodeDecisions.observe(state, c);
        } else if (command instanceof RemoveNode c) {
            return NodeDecisions.remove(state, c.getName(), now);
        } else if (command instanceof ObserveClaim c) {
            return ClaimDecisions.observe(state, c, now);
        } else if (command instanceof RemoveClaim c) {
            return ClaimDecisions.remove(state, c);
        } else if (command instanceof AbandonClaim c) {
            return ClaimDecisions.abandon(state, c);
        } else if (command instanceof ObserveFixture c) {
            return FixtureDecisions.observe(state, c.getFixture());
        } else if (command instanceof SignalNode c) {
            return NodeDecisions.signal(state, c);
        } else if (command instanceof Tick) {
            return Stream.concat(
                            NodeDecisions.forgetDeleted(state, now).stream(), Flapping.forgive(state, now).stream())
                    .toList();
        } else if (command instanceof OpenGap c) {
            return SyncDecisions.openGap(state, lastSeen, c.getReason());
        } else if (command instanceof CloseGap c) {
            return SyncDecisions.closeGap(state, c);
        }
        throw new IllegalArgumentException("not a command: " + command);
    }

    private static WriterRole roleOf(Object command) {
        boolean scheduler = !PlacementDecisions.placesOf(command).isEmpty()
                || command instanceof ReleaseRoom
                || command instanceof Withdraw
                || command instanceof AbandonClaim
                || command instanceof SignalNode;
        return scheduler ? WriterRole.SCHEDULER : WriterRole.INGEST;
    }

    private void commit(Object command, List<SpecificRecord> decision, Journal journal) {
        if (decision.isEmpty()) {
            return;
        }
        List<SpecificRecord> events = decision;
        if (!journal.append(events)) {
            String reason = "the decision is larger than " + Limits.DECISION_BYTES + " bytes";
            List<Place> places = PlacementDecisions.placesOf(command);
            events = !places.isEmpty()
                    ? PlacementDecisions.reject(places, reason)
                    : List.of(new CommandRefused(command.getClass().getSimpleName(), reason));
            if (!journal.append(events)) {
                return;
            }
        }
        List<FaultHistory> failing = new ArrayList<>(0);
        for (SpecificRecord event : events) {
            Flapping.onset(state, event).ifPresent(failing::add);
            check(Invariants.before(state, event));
            journal.changed(Transitions.apply(state, event));
            check(Invariants.after(state, event));
        }
        failing.forEach(subject -> commit(command, Flapping.count(state, subject, now), journal));
    }

    /** The state is then spoilt, and the journal must be thrown away. */
    private static void check(@Nullable String breach) {
        if (breach != null) {
            throw new IllegalStateException(breach);
        }
    }
}
