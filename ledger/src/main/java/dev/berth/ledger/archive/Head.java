package dev.berth.ledger.archive;

import dev.berth.ledger.wire.Sha256;
import dev.berth.schemas.EventBatch;

/** The end of a cluster's log at some moment. Its hash, in hex, vouches for everything before. */
public record Head(String cluster, long sequence, String hash) {
    public static Head of(Entry entry) {
        EventBatch batch = entry.batch();
        return new Head(
                entry.cluster(), batch.getFirstSequence() + batch.getEvents().size() - 1, Sha256.hex(entry.hash()));
    }

    @Override
    public String toString() {
        return cluster + "/" + sequence + ":" + hash;
    }
}
