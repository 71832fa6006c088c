package dev.berth.ledger.streams;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Limits;
import dev.berth.ledger.ClusterNames;
import dev.berth.ledger.LedgerException;
import dev.berth.ledger.Log;
import dev.berth.ledger.Topic;
import dev.berth.ledger.client.Rebuilds;
import dev.berth.ledger.wire.Codecs;
import dev.berth.ledger.wire.SchemaCatalog;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.Cursor;
import dev.berth.schemas.LedgerClock;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.KafkaException;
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
    private static final int REASON_MAX = 1000;
    private static final Logger LOG = LoggerFactory.getLogger(LedgerProcessor.class);

    private final Log log;
    private final Codecs codecs;
    private final Rebuilds rebuilds;
    private final Map<String, ClusterLedger> clusters = new HashMap<>();
    private @Nullable ProcessorContext<String, byte[]> context;

    LedgerProcessor(Log log, Codecs codecs, Rebuilds rebuilds) {
        this.rebuilds = rebuilds;
        this.log = log;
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
        if (clusters.isEmpty()) {
            RowStore.clustersIn(task.getStateStore(STORE))
                    .forEach(cluster -> clusters.put(cluster, open(task, cluster)));
        }
        long now = task.currentSystemTimeMs();
        String name = requireNonNullElse(record.key(), "");
        if (!ClusterNames.isValid(name) || log.partitionOf(name) != source.partition()) {
            setAside(task, record, "its key is not the name of a cluster of this partition");
        } else if (clusters.computeIfAbsent(name, cluster -> open(task, cluster))
                .isNew(source.offset())) {
            BatchJournal journal = decide(task, name, record);
            checkpoint(requireNonNull(clusters.get(name)).commit(journal, source.offset(), now), now);
        }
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

    /** A batch that cannot be read or decided counts for nothing, and its cluster's writers start afresh. */
    private BatchJournal decide(ProcessorContext<String, byte[]> task, String name, Record<String, byte[]> record) {
        String reason;
        try {
            CommandBatch batch = codecs.commands().decode(requireNonNullElse(record.value(), new byte[0]));
            if (batch.getCluster().equals(name)) {
                return requireNonNull(clusters.get(name)).decide(batch);
            }
            reason = "its key is not the name of its cluster";
        } catch (SchemaCatalog.Unavailable | KafkaException e) {
            throw e; // The record may be sound.
        } catch (LedgerException e) {
            reason = requireNonNull(e.getMessage());
        } catch (RuntimeException e) {
            LOG.error("The ledger failed on a batch of commands", e);
            reason = "deciding it failed: " + e;
            clusters.put(name, open(task, name));
        }
        String where = setAside(task, record, reason);
        ClusterLedger cluster = requireNonNull(clusters.get(name));
        return cluster.hasEvents()
                ? cluster.startOver("the commands at " + where + " were set aside")
                : new BatchJournal();
    }

    private String setAside(ProcessorContext<String, byte[]> task, Record<String, byte[]> record, String reason) {
        RecordMetadata source = task.recordMetadata().orElseThrow();
        String where = "offset " + source.offset() + " of " + source.topic() + "-" + source.partition();
        LOG.error("The record at {} is set aside in {}: {}", where, log.kafka().name(Topic.SET_ASIDE), reason);
        Record<String, byte[]> copy = record.withTimestamp(task.currentSystemTimeMs());
        copy.headers()
                .add("berth.source", where.getBytes(UTF_8))
                .add(
                        "berth.reason",
                        reason.substring(0, Math.min(reason.length(), REASON_MAX))
                                .getBytes(UTF_8));
        boolean fits = record.value() == null || record.value().length <= Limits.DECISION_BYTES;
        task.forward(fits ? copy : copy.withValue(new byte[0]), Topic.SET_ASIDE.name());
        return where;
    }

    private ClusterLedger open(ProcessorContext<String, byte[]> task, String cluster) {
        RowStore rows = new RowStore(task.getStateStore(STORE), codecs.rows(), cluster);
        ClusterLedger.Output output =
                (topic, key, value, timestamp) -> task.forward(new Record<>(key, value, timestamp), topic.name());
        RowStore.Loaded stored = rows.load();
        Cursor was = stored.cursor();
        String commands = log.layout().idOf(Topic.COMMANDS);
        if (was != null
                && (was.getRows() < 0 || was.getRows() == stored.state().rowCount())
                && (was.getCommandsId().isEmpty() || was.getCommandsId().equals(commands))) {
            Cursor cursor = new Cursor(
                    was.getHead(),
                    was.getClock(),
                    was.getCommandOffset(),
                    was.getCheckpointSequence(),
                    was.getRows(),
                    commands);
            return new ClusterLedger(cluster, codecs, rows, stored.state(), cursor, output);
        }
        // No offset is to be trusted now, so old commands are fenced instead.
        Rebuilds.Rebuilt rebuilt = rebuilds.of(cluster);
        Cursor cursor = new Cursor(rebuilt.head(), new LedgerClock(rebuilt.at(), rebuilt.at()), -1L, 0L, -1, commands);
        ClusterLedger ledger = new ClusterLedger(cluster, codecs, rows, rebuilt.state(), cursor, output);
        if (ledger.hasEvents()) {
            LOG.info(
                    "Built the state of cluster {} from the log, through event {}",
                    cluster,
                    rebuilt.head().getSequence());
            rows.replace(rebuilt.state());
            ledger.commit(
                    ledger.startOver("the ledger's state was built from its log"), -1, task.currentSystemTimeMs());
        }
        return ledger;
    }
}
