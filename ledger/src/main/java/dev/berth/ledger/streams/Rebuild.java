package dev.berth.ledger.streams;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Transitions;
import dev.berth.ledger.Log;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Topic;
import dev.berth.ledger.client.FollowedCluster;
import dev.berth.ledger.wire.Codec;
import dev.berth.schemas.Cursor;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.LedgerClock;
import dev.berth.schemas.LogHead;
import java.nio.ByteBuffer;
import java.time.Instant;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A cluster's state from its events alone, for when the store has none or only a part. */
final class Rebuild {
    private static final Logger LOG = LoggerFactory.getLogger(Rebuild.class);

    private final ClusterState state = new ClusterState();
    private LogHead head = new LogHead(0L, ByteBuffer.allocate(0), 0L);
    private Instant at = Instant.EPOCH;

    private Rebuild() {}

    /** It has no cursor if the cluster has no events. */
    static RowStore.Loaded of(Log log, Codec<EventBatch> codec, String cluster) {
        Rebuild rebuild = new Rebuild();
        Reading.whole(log.kafka(), Topic.EVENTS, partition -> partition == log.partitionOf(cluster), record -> {
            if (cluster.equals(record.key())) {
                rebuild.apply(codec.decode(record.value()), codec.hash(record.value()), record.timestamp());
            }
        });
        if (rebuild.head.getSequence() == 0) {
            return new RowStore.Loaded(rebuild.state, null);
        }
        LOG.info("Built the state of cluster {} from its {} events", cluster, rebuild.head.getSequence());
        // The offsets in the events may be those of another Kafka. Old commands are fenced instead.
        return new RowStore.Loaded(
                rebuild.state, new Cursor(rebuild.head, new LedgerClock(rebuild.at, rebuild.at), -1L, 0L, -1));
    }

    private void apply(EventBatch batch, ByteBuffer hash, long timestamp) {
        FollowedCluster.checkContinues(batch, head.getSequence(), head.getHash());
        batch.getEvents().forEach(event -> Transitions.apply(state, event));
        head = new LogHead(
                head.getSequence() + batch.getEvents().size(), hash, Math.max(timestamp, head.getRecordTimestamp()));
        at = batch.getAt();
    }
}
