package dev.berth.core;

import dev.berth.core.decide.StateMachine;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Outcome;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.RowKey;
import dev.berth.schemas.ClaimEpoch;
import dev.berth.schemas.CloseGap;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.EpochGranted;
import dev.berth.schemas.LedgerClock;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.WriterRole;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.avro.specific.SpecificRecord;

/** A state machine with its log in a list. It begins reconciled, with both roles at epoch 1. */
public final class TestLedger implements StateMachine.Journal {
    private final StateMachine machine = new StateMachine(new ClusterState(), StateMachine.NEVER_SEEN);
    private final List<SpecificRecord> log = new ArrayList<>();
    private final Set<RowKey> changed = new HashSet<>();
    private Instant now = Instant.parse("2027-01-01T00:00:00Z");
    private int decisionEventsMax = Integer.MAX_VALUE;

    public TestLedger() {
        ingest(new ClaimEpoch("first", "uid"));
        schedule(new ClaimEpoch("first", "uid"));
        ingest(new CloseGap(1L));
    }

    public ClusterState state() {
        return machine.state();
    }

    public LedgerClock clock() {
        return machine.clock();
    }

    public List<SpecificRecord> log() {
        return log;
    }

    public Instant now() {
        return now;
    }

    public void pass(Duration time) {
        now = now.plus(time);
    }

    public void limitDecisionsTo(int events) {
        decisionEventsMax = events;
    }

    public List<SpecificRecord> ingest(Object... commands) {
        return handle(batch(WriterRole.INGEST, commands));
    }

    public List<SpecificRecord> schedule(Object... commands) {
        return handle(batch(WriterRole.SCHEDULER, commands));
    }

    /** Proposes what a fresh placer finds for a pod that the ledger knows, if it finds anything. */
    public Outcome place(PodFacts pod) {
        Outcome outcome = new Placer(state()).place(Shape.of(state(), pod));
        if (outcome instanceof Fit fit) {
            schedule(fit.proposal(state().pod(pod.getUid())));
        }
        return outcome;
    }

    public CommandBatch batch(WriterRole role, Object... commands) {
        EpochGranted grant = state().epoch(role);
        return new CommandBatch("test", role, grant == null ? 0 : grant.getEpoch(), now, List.of(commands));
    }

    /** Returns the events that the batch led to. */
    public List<SpecificRecord> handle(CommandBatch batch) {
        int before = log.size();
        machine.handle(batch, this);
        return List.copyOf(log.subList(before, log.size()));
    }

    /** The rows that were reported as changed since the last call. */
    public Set<RowKey> takeChanged() {
        Set<RowKey> taken = Set.copyOf(changed);
        changed.clear();
        return taken;
    }

    @Override
    public boolean append(List<SpecificRecord> decision) {
        return decision.size() <= decisionEventsMax && log.addAll(decision);
    }

    @Override
    public void changed(RowKey row) {
        changed.add(row);
    }
}
