package dev.berth.ledger.streams;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.ClusterNames;
import dev.berth.ledger.LedgerException;
import dev.berth.ledger.wire.Codecs;
import dev.berth.schemas.CommandBatch;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.processor.api.RecordMetadata;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Routes one partition's command batches to the ledgers of their clusters. */
final class LedgerProcessor implements Processor<String, byte[], String, byte[]> {
    static final String STORE = "state";

    private static final int CHECKPOINT_EVENTS_MIN = 10_000;
    private static final Logger LOG = LoggerFactory.getLogger(LedgerProcessor.class);

    private final Codecs codecs;
    private final Map<String, ClusterLedger> clusters = new HashMap<>();
    private @Nullable ProcessorContext<String, byte[]> context;

    LedgerProcessor(Codecs codecs) {
        this.codecs = codecs;
    }

    @Override
    public void init(ProcessorContext<String, byte[]> newContext) {
        context = newContext;
        clusters.clear(); // After an aborted transaction the heap is ahead of the store.
    }

    @Override
    public void process(Record<String, byte[]> record) {
        ProcessorContext<String, byte[]> task = requireNonNull(context);
        RecordMetadata source = task.recordMetadata().orElseThrow();
        CommandBatch batch;
        try {
            batch = read(record);
        } catch (LedgerException e) {
            LOG.error(
                    "Skipped offset {} of {}-{}: {}",
                    source.offset(),
                    source.topic(),
                    source.partition(),
                    e.getMessage());
            return;
        }
        if (clusters.isEmpty()) {
            RowStore.clustersIn(task.getStateStore(STORE))
                    .forEach(cluster -> clusters.put(cluster, open(task, cluster)));
        }
        long now = task.currentSystemTimeMs();
        long appended = clusters.computeIfAbsent(batch.getCluster(), cluster -> open(task, cluster))
                .handle(batch, source.offset(), now);
        checkpoint(appended, now);
        // Streams commits once the records that it has fetched are done, so a busy ledger commits in large steps.
        task.commit();
    }

    /**
     * A follower reads a partition from its oldest checkpoint on, so an idle cluster's ages with its neighbours' events.
     * Checkpoints cost as much as their rows, so they are due after a multiple of that many events.
     */
    private void checkpoint(long appended, long now) {
        long rows =
                clusters.values().stream().mapToLong(ClusterLedger::rowCount).sum();
        for (ClusterLedger cluster : clusters.values()) {
            cluster.age(appended);
            if (cluster.checkpointIsDue(Math.max(CHECKPOINT_EVENTS_MIN, 2 * rows))) {
                cluster.checkpoint(now);
            }
        }
    }

    private CommandBatch read(Record<String, byte[]> record) {
        CommandBatch batch = codecs.commands().decode(requireNonNullElse(record.value(), new byte[0]));
        if (!batch.getCluster().equals(record.key()) || !ClusterNames.isValid(batch.getCluster())) {
            throw new LedgerException("the record's key is not the name of its cluster");
        }
        return batch;
    }

    private ClusterLedger open(ProcessorContext<String, byte[]> task, String cluster) {
        RowStore rows = new RowStore(task.getStateStore(STORE), codecs.rows(), cluster);
        return new ClusterLedger(
                cluster,
                codecs,
                rows,
                (topic, key, value, timestamp) -> task.forward(new Record<>(key, value, timestamp), topic));
    }
}
