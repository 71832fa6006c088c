package dev.berth.ledger.client;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Transitions;
import dev.berth.ledger.LedgerException;
import dev.berth.schemas.EventBatch;
import java.nio.ByteBuffer;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** One cluster as of the last committed event that a follower has read. */
public final class FollowedCluster {
    private final String name;
    private final ClusterState state;
    private long sequence;
    private boolean pastCheckpoint;
    private ByteBuffer hash;
    private Instant at;
    private @Nullable Instant lastSeen;

    FollowedCluster(String name, ClusterState state, long sequence, ByteBuffer hash, Instant at) {
        this.at = at;
        this.name = name;
        this.state = state;
        this.sequence = sequence;
        this.hash = hash;
    }

    static FollowedCluster empty(String name) {
        return new FollowedCluster(name, new ClusterState(), 0, ByteBuffer.allocate(0), Instant.EPOCH);
    }

    public String name() {
        return name;
    }

    public ClusterState state() {
        return state;
    }

    public long sequence() {
        return sequence;
    }

    /** When ingest last had live watches on the cluster; null if it never had. */
    public @Nullable Instant lastSeen() {
        return lastSeen;
    }

    /** Of its last batch. */
    public ByteBuffer hash() {
        return hash.duplicate();
    }

    private static void checkContinues(EventBatch batch, long sequence, ByteBuffer hash) {
        if (batch.getFirstSequence() != sequence + 1 || !batch.getPreviousHash().equals(hash)) {
            throw new LedgerException(
                    "the event log of cluster " + batch.getCluster() + " is broken: the batch at sequence "
                            + batch.getFirstSequence() + " does not continue the one that ends at " + sequence);
        }
    }

    /** The ledger's time, or the epoch after a checkpoint that does not tell it. */
    Instant at() {
        return at;
    }

    void seen(Instant when) {
        lastSeen = when;
    }

    /** Returns false for a batch that the checkpoint already covers. */
    boolean apply(EventBatch batch, ByteBuffer batchHash) {
        if (batch.getFirstSequence() <= sequence && !pastCheckpoint) {
            return false;
        }
        checkContinues(batch, sequence, hash);
        batch.getEvents().forEach(event -> Transitions.apply(state, event));
        sequence += batch.getEvents().size();
        hash = batchHash;
        at = batch.getAt();
        pastCheckpoint = true;
        return true;
    }
}
