package dev.berth.ledger.client;

import dev.berth.core.state.ClusterState;
import dev.berth.ledger.Kafka;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Topic;
import dev.berth.ledger.wire.ChunkKey;
import dev.berth.ledger.wire.Codec;
import dev.berth.schemas.CheckpointChunk;
import dev.berth.schemas.LogHead;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds each cluster's newest complete checkpoint. */
final class Checkpoints {
    /** States and, by partition, a Kafka timestamp that no event batch after them is older than. */
    record Start(List<FollowedCluster> clusters, Map<Integer, Long> readEventsFrom) {}

    private Checkpoints() {}

    static Start load(
            Kafka kafka, Codec<CheckpointChunk> codec, IntPredicate inPartitions, Predicate<String> ofClusters) {
        // Only each key's last record is decoded, however far behind compaction is.
        Map<ChunkKey, byte[]> latest = new HashMap<>();
        Map<String, Integer> partitions = new HashMap<>();
        Reading.whole(kafka, Topic.CHECKPOINTS, inPartitions, record -> {
            ChunkKey key = ChunkKey.parse(record.key());
            if (ofClusters.test(key.cluster())) {
                latest.put(key, record.value());
                partitions.put(key.cluster(), record.partition());
            }
        });
        Start start = new Start(new ArrayList<>(), new HashMap<>());
        partitions.forEach((cluster, partition) -> {
            byte[] record = latest.get(new ChunkKey(cluster, 0));
            CheckpointChunk first = record == null ? null : codec.decode(record);
            ClusterState state = first == null ? null : assemble(first, latest, codec);
            long from = 0;
            if (first != null && state != null) {
                LogHead head = first.getHead();
                start.clusters()
                        .add(new FollowedCluster(cluster, state, head.getSequence(), head.getHash(), first.getAt()));
                from = head.getRecordTimestamp();
            }
            start.readEventsFrom().merge(partition, from, Math::min);
        });
        return start;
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
