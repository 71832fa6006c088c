package dev.berth.ledger.client;

import dev.berth.core.state.ClusterState;
import dev.berth.ledger.Kafka;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Topics;
import dev.berth.ledger.wire.ChunkKey;
import dev.berth.ledger.wire.Codec;
import dev.berth.schemas.CheckpointChunk;
import dev.berth.schemas.LogHead;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds each cluster's newest complete checkpoint. */
final class Checkpoints {
    /** States, and a Kafka timestamp that no event batch after them is older than. */
    record Start(List<FollowedCluster> clusters, long readEventsFrom) {}

    private Checkpoints() {}

    static Start load(Kafka kafka, Codec<CheckpointChunk> codec) {
        // Only each key's last record is decoded, however far behind compaction is.
        Map<ChunkKey, byte[]> latest = new HashMap<>();
        Reading.whole(kafka, Topics.CHECKPOINTS, record -> latest.put(ChunkKey.parse(record.key()), record.value()));

        List<FollowedCluster> clusters = new ArrayList<>();
        long from = latest.isEmpty() ? 0 : Long.MAX_VALUE;
        for (Map.Entry<ChunkKey, byte[]> entry : latest.entrySet()) {
            if (entry.getKey().index() == 0) {
                CheckpointChunk first = codec.decode(entry.getValue());
                ClusterState state = assemble(first, latest, codec);
                LogHead head = first.getHead();
                if (state != null) {
                    clusters.add(new FollowedCluster(first.getCluster(), state, head.getSequence(), head.getHash()));
                }
                from = Math.min(from, state == null ? 0 : head.getRecordTimestamp());
            }
        }
        Set<String> named = latest.keySet().stream().map(ChunkKey::cluster).collect(Collectors.toSet());
        return new Start(clusters, named.size() == clusters.size() ? from : 0);
    }

    /** Null if a chunk is missing, as when compaction overtakes the reader. That cluster is then replayed whole. */
    private static @Nullable ClusterState assemble(
            CheckpointChunk first, Map<ChunkKey, byte[]> latest, Codec<CheckpointChunk> codec) {
        ClusterState state = ClusterState.of(first.getRows());
        for (int index = 1; index < first.getChunks(); index++) {
            byte[] record = latest.get(new ChunkKey(first.getCluster(), index));
            CheckpointChunk chunk = record == null ? null : codec.decode(record);
            if (chunk == null || !chunk.getHead().equals(first.getHead())) {
                return null;
            }
            chunk.getRows().forEach(state::put);
        }
        return state;
    }
}
