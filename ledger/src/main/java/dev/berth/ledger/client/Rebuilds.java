package dev.berth.ledger.client;

import dev.berth.core.state.ClusterState;
import dev.berth.ledger.Log;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Topic;
import dev.berth.ledger.wire.Codecs;
import dev.berth.schemas.LogHead;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.consumer.OffsetAndTimestamp;
import org.apache.kafka.common.TopicPartition;

/** A cluster's state from the log, for when the ledger's store has none or only a part. It starts from a checkpoint if it can. */
public final class Rebuilds {
    /** The head's sequence is zero for a cluster without events. {@code at} is the ledger's time there. */
    public record Rebuilt(ClusterState state, LogHead head, Instant at) {}

    private final Log log;
    private final Codecs codecs;

    /** Proving that a cluster is new takes a whole partition. If that outlasts a transaction, the retry goes on from here. */
    private final Map<String, Long> absentBefore = new ConcurrentHashMap<>();

    public Rebuilds(Log log, Codecs codecs) {
        this.log = log;
        this.codecs = codecs;
    }

    public Rebuilt of(String name) {
        TopicPartition events = new TopicPartition(log.kafka().name(Topic.EVENTS), log.partitionOf(name));
        Checkpoints.Start start = Checkpoints.load(
                log.kafka(), codecs.checkpoints(), partition -> partition == events.partition(), name::equals);
        FollowedCluster cluster = start.clusters().stream()
                .filter(each -> each.at().isAfter(Instant.EPOCH))
                .findFirst()
                .orElse(FollowedCluster.empty(name));
        AtomicLong timestamp = new AtomicLong(
                cluster.sequence() == 0 ? 0 : start.readEventsFrom().getOrDefault(events.partition(), 0L));
        org.apache.kafka.clients.consumer.Consumer<String, byte[]> reader =
                log.kafka().reader();
        try {
            reader.assign(List.of(events));
            OffsetAndTimestamp first =
                    reader.offsetsForTimes(Map.of(events, timestamp.get())).get(events);
            reader.seek(events, Math.max(first == null ? 0 : first.offset(), absentBefore.getOrDefault(name, 0L)));
            Reading.toEnd(reader, record -> {
                if (name.equals(record.key())) {
                    cluster.apply(
                            codecs.events().decode(record.value()),
                            codecs.events().hash(record.value()));
                    timestamp.accumulateAndGet(record.timestamp(), Math::max);
                }
            });
            if (cluster.sequence() == 0) {
                absentBefore.put(name, reader.position(events));
            }
        } finally {
            Reading.close(reader);
        }
        return new Rebuilt(
                cluster.state(), new LogHead(cluster.sequence(), cluster.hash(), timestamp.get()), cluster.at());
    }
}
