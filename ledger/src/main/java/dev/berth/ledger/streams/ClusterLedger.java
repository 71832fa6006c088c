package dev.berth.ledger.streams;

import dev.berth.core.decide.StateMachine;
import dev.berth.core.state.ClusterState;
import dev.berth.ledger.Topic;
import dev.berth.ledger.wire.CheckpointChunks;
import dev.berth.ledger.wire.Codecs;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.Cursor;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.Heartbeat;
import dev.berth.schemas.LedgerClock;
import dev.berth.schemas.LogHead;
import java.util.List;
import java.util.Set;

/** Hosts one cluster's state machine: chains its events, checkpoints it, and keeps its rows stored. */
final class ClusterLedger {

    /** Writes a record to one of the ledger's topics, in the current transaction. */
    interface Output {
        void write(Topic topic, String key, byte[] value, long timestamp);
    }

    private final String cluster;
    private final Codecs codecs;
    private final RowStore rows;
    private final Output output;
    private final StateMachine machine;
    private Cursor cursor;

    /** Events of any cluster that this one's partition has had since its checkpoint, as far as this process knows. */
    private long checkpointAge;

    ClusterLedger(String cluster, Codecs codecs, RowStore rows, ClusterState state, Cursor cursor, Output output) {
        this.cluster = cluster;
        this.codecs = codecs;
        this.rows = rows;
        this.output = output;

        this.cursor = cursor;
        machine = new StateMachine(state, cursor.getClock());
        checkpointAge = cursor.getHead().getSequence() - cursor.getCheckpointSequence();
    }

    /** False for a command that Streams reads again, as it does when the group's offsets have expired. */
    boolean isNew(long offset) {
        return offset > cursor.getCommandOffset();
    }

    /** Writes nothing. If it throws, this ledger is spoilt, and the store is not. */
    BatchJournal decide(CommandBatch batch) {
        BatchJournal journal = new BatchJournal();
        machine.handle(batch, journal);
        return journal;
    }

    BatchJournal startOver(String reason) {
        BatchJournal journal = new BatchJournal();
        machine.startOver("after event " + cursor.getHead().getSequence(), reason, journal);
        return journal;
    }

    /** Returns how many events it appended. */
    long commit(BatchJournal journal, long offset, long wallClockMillis) {
        LedgerClock clock = machine.clock();
        LogHead head = cursor.getHead();
        long timestamp = Math.max(wallClockMillis, head.getRecordTimestamp());
        for (List<Object> events : journal.runs()) {
            byte[] record = codecs.events()
                    .encode(new EventBatch(
                            cluster, head.getSequence() + 1, offset, head.getHash(), clock.getNow(), events));
            output.write(Topic.EVENTS, cluster, record, timestamp);
            head = new LogHead(
                    head.getSequence() + events.size(), codecs.events().hash(record), timestamp);
        }
        if (!clock.getLastSeen().equals(cursor.getClock().getLastSeen())) {
            byte[] record = codecs.heartbeats().encode(new Heartbeat(cluster, clock.getLastSeen()));
            output.write(Topic.HEARTBEATS, cluster, record, timestamp);
        }
        long appended = head.getSequence() - cursor.getHead().getSequence();
        cursor = new Cursor(head, clock, offset, cursor.getCheckpointSequence(), rowCount(), cursor.getCommandsId());
        rows.save(machine.state(), journal.changedRows(), cursor);
        return appended;
    }

    boolean hasEvents() {
        return cursor.getHead().getSequence() > 0;
    }

    int rowCount() {
        return machine.state().rowCount();
    }

    void age(long events) {
        checkpointAge += events;
    }

    /** The first events get one at once: followers learn from checkpoints which clusters exist. */
    boolean checkpointIsDue(long age) {
        return hasEvents() && (cursor.getCheckpointSequence() == 0 || checkpointAge >= age);
    }

    void checkpoint(long wallClockMillis) {
        long timestamp = Math.max(wallClockMillis, cursor.getHead().getRecordTimestamp());
        LogHead head =
                new LogHead(cursor.getHead().getSequence(), cursor.getHead().getHash(), timestamp);
        cursor = new Cursor(
                head,
                cursor.getClock(),
                cursor.getCommandOffset(),
                head.getSequence(),
                rowCount(),
                cursor.getCommandsId());
        rows.save(machine.state(), Set.of(), cursor);
        checkpointAge = 0;
        CheckpointChunks.of(cluster, head, cursor.getClock().getNow(), machine.state(), codecs.checkpoints())
                .forEach((key, chunk) -> output.write(Topic.CHECKPOINTS, key, chunk, timestamp));
    }
}
