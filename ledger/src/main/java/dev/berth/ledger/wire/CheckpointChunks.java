package dev.berth.ledger.wire;

import dev.berth.core.Limits;
import dev.berth.core.state.ClusterState;
import dev.berth.schemas.CheckpointChunk;
import dev.berth.schemas.LogHead;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Cuts a cluster's state into the records of a checkpoint. */
public final class CheckpointChunks {
    private CheckpointChunks() {}

    /** By key. */
    public static Map<String, byte[]> of(
            String cluster, LogHead head, Instant at, ClusterState state, Codec<CheckpointChunk> codec) {
        List<List<Object>> chunks = Avro.split(state.rows(), Limits.BATCH_BYTES);
        Map<String, byte[]> records = new LinkedHashMap<>();
        for (int index = 0; index < chunks.size(); index++) {
            records.put(
                    new ChunkKey(cluster, index).toString(),
                    codec.encode(new CheckpointChunk(cluster, head, index, chunks.size(), chunks.get(index), at)));
        }
        return records;
    }
}
