package dev.berth.ledger.streams;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Limits;
import dev.berth.core.decide.StateMachine;
import dev.berth.ledger.Topics;
import dev.berth.ledger.wire.Avro;
import dev.berth.ledger.wire.ChunkKey;
import dev.berth.ledger.wire.Codecs;
import dev.berth.schemas.CheckpointChunk;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.Cursor;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.Heartbeat;
import dev.berth.schemas.LedgerClock;
import dev.berth.schemas.LogHead;
import java.nio.ByteBuffer;
import java.util.List;

/** Hosts one cluster's state machine: chains its events, checkpoints it, and keeps its rows stored. */
final class ClusterLedger {
    /** A checkpoint costs as much as its rows, so one is due after that many events, or this many if that is more. */
    private static final int CHECKPOINT_EVENTS_MIN = 10_000;

    private static final Cursor NEW_CLUSTER =
            new Cursor(new LogHead(0L, ByteBuffer.allocate(0), 0L), StateMachine.NEVER_SEEN, -1L, 0L);

    /** Writes a record to one of the ledger's topics, in the current transaction. */
    interface Output {
        void write(String topic, String key, byte[] value, long timestamp);
    }

    private final String cluster;
    private final Codecs codecs;
    private final RowStore rows;
    private final Output output;
    private final StateMachine machine;
    private Cursor cursor;

    ClusterLedger(String cluster, Codecs codecs, RowStore rows, Output output) {
        this.cluster = cluster;
        this.codecs = codecs;
        this.rows = rows;
        this.output = output;
        RowStore.Loaded loaded = rows.load();
        cursor = requireNonNullElse(loaded.cursor(), NEW_CLUSTER);
        machine = new StateMachine(loaded.state(), cursor.getClock());
    }

    void handle(CommandBatch batch, long offset, long wallClockMillis) {
        if (offset <= cursor.getCommandOffset()) {
            return; // The group's offsets expired, and Streams has started the topic over.
        }
        BatchJournal journal = new BatchJournal();
        machine.handle(batch, journal);

        LedgerClock clock = machine.clock();
        LogHead head = cursor.getHead();
        long timestamp = Math.max(wallClockMillis, head.getRecordTimestamp());
        for (List<Object> events : journal.runs()) {
            byte[] record = codecs.events()
                    .encode(new EventBatch(
                            cluster, head.getSequence() + 1, offset, head.getHash(), clock.getNow(), events));
            output.write(Topics.EVENTS, cluster, record, timestamp);
            head = new LogHead(
                    head.getSequence() + events.size(), codecs.events().hash(record), timestamp);
        }
        if (!clock.getLastSeen().equals(cursor.getClock().getLastSeen())) {
            byte[] record = codecs.heartbeats().encode(new Heartbeat(cluster, clock.getLastSeen()));
            output.write(Topics.HEARTBEATS, cluster, record, timestamp);
        }
        long checkpointed = cursor.getCheckpointSequence();
        if (checkpointIsDue(head.getSequence(), checkpointed)) {
            checkpoint(head, timestamp);
            checkpointed = head.getSequence();
        }
        cursor = new Cursor(head, clock, offset, checkpointed);
        rows.save(machine.state(), journal.changedRows(), cursor);
    }

    /** The first events get one too: followers learn from checkpoints which clusters exist. */
    private boolean checkpointIsDue(long sequence, long checkpointed) {
        int due = checkpointed == 0
                ? 1
                : Math.max(CHECKPOINT_EVENTS_MIN, 2 * machine.state().rowCount());
        return sequence - checkpointed >= due;
    }

    private void checkpoint(LogHead head, long timestamp) {
        List<List<Object>> chunks = Avro.split(machine.state().rows(), Limits.DECISION_BYTES);
        for (int index = 0; index < chunks.size(); index++) {
            CheckpointChunk chunk = new CheckpointChunk(cluster, head, index, chunks.size(), chunks.get(index));
            output.write(
                    Topics.CHECKPOINTS,
                    new ChunkKey(cluster, index).toString(),
                    codecs.checkpoints().encode(chunk),
                    timestamp);
        }
    }
}
