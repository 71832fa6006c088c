package dev.berth.ledger.wire;

import dev.berth.schemas.CheckpointChunk;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.Heartbeat;
import dev.berth.schemas.StoredRow;

/** A codec for each kind of record that the ledger stores. */
public record Codecs(
        Codec<CommandBatch> commands,
        Codec<EventBatch> events,
        Codec<CheckpointChunk> checkpoints,
        Codec<Heartbeat> heartbeats,
        Codec<StoredRow> rows) {
    public static Codecs of(SchemaCatalog catalog) {
        return new Codecs(
                new Codec<>(catalog, CommandBatch.getClassSchema()),
                new Codec<>(catalog, EventBatch.getClassSchema()),
                new Codec<>(catalog, CheckpointChunk.getClassSchema()),
                new Codec<>(catalog, Heartbeat.getClassSchema()),
                new Codec<>(catalog, StoredRow.getClassSchema()));
    }
}
