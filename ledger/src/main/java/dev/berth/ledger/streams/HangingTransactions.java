package dev.berth.ledger.streams;

import dev.berth.ledger.Kafka;
import dev.berth.ledger.LedgerException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.AbortTransactionSpec;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A broker that is killed in the middle of a transaction can forget it and leave its records without a marker, which
 * holds every committed reader back for ever. Nobody has read such records, so they are aborted and decided again.
 */
public final class HangingTransactions {
    private static final Logger LOG = LoggerFactory.getLogger(HangingTransactions.class);
    private static final Set<TransactionState> OVER =
            Set.of(TransactionState.EMPTY, TransactionState.COMPLETE_COMMIT, TransactionState.COMPLETE_ABORT);

    private static final String CONSUMER_OFFSETS = "__consumer_offsets";

    private HangingTransactions() {}

    public static void abort(Kafka kafka) {
        try (Admin admin = kafka.admin()) {

            Set<String> topics = admin.listTopics(new ListTopicsOptions().listInternal(true))
                    .names()
                    .get();
            List<TopicPartition> partitions = admin.describeTopics(topics).allTopicNames().get().values().stream()
                    .flatMap(topic ->
                            topic.partitions().stream().map(each -> new TopicPartition(topic.name(), each.partition())))
                    .toList();
            // This waits for each partition's leader. Before that, the broker would list no transactions at all.
            admin.describeProducers(partitions).all().get();
            Set<Long> forgotten = producersWithNoTransaction(admin);
            Map<Long, Integer> newestEpochs = new HashMap<>();
            List<AbortTransactionSpec> hanging = new ArrayList<>();
            admin.describeProducers(partitions)
                    .all()
                    .get()
                    .forEach((partition, state) -> state.activeProducers().forEach(producer -> {
                        newestEpochs.merge(producer.producerId(), producer.producerEpoch(), Math::max);
                        if (producer.currentTransactionStartOffset().isPresent()
                                && forgotten.contains(producer.producerId())) {
                            hanging.add(new AbortTransactionSpec(
                                    partition,
                                    producer.producerId(),
                                    (short) producer.producerEpoch(),
                                    producer.coordinatorEpoch().orElse(0)));
                        }
                    }));
            if (hanging.stream().anyMatch(each -> isTorn(each, newestEpochs))) {
                throw new LedgerException(
                        "a crash left a transaction ended in some partitions and open in others, which Berth cannot repair: "
                                + hanging);
            }
            for (AbortTransactionSpec each : hanging) {
                LOG.info("Aborting a transaction that the crash left open in {}", each.topicPartition());
                admin.abortTransaction(each).all().get();
            }
        } catch (ExecutionException e) {
            throw new LedgerException("cannot look for transactions that a crash left open: " + e.getMessage(), e);
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        }
    }

    /**
     * A marker raises the epoch. One that stands in another partition may have been a commit, which an abort here would
     * tear. That does no harm to consumer offsets, since the ledger skips the commands that it has decided.
     */
    static boolean isTorn(AbortTransactionSpec open, Map<Long, Integer> newestEpochs) {
        return newestEpochs.getOrDefault(open.producerId(), 0) > open.producerEpoch()
                && !open.topicPartition().topic().equals(CONSUMER_OFFSETS);
    }

    /** Waits for those that are being ended. One that is still going on is Streams' to abort. */
    private static Set<Long> producersWithNoTransaction(Admin admin) throws ExecutionException, InterruptedException {
        Collection<TransactionListing> all = admin.listTransactions().all().get();
        for (int looks = 0;
                looks < 100
                        && all.stream()
                                .anyMatch(each ->
                                        !OVER.contains(each.state()) && each.state() != TransactionState.ONGOING);
                looks++) {
            Thread.sleep(100);
            all = admin.listTransactions().all().get();
        }
        return all.stream()
                .filter(each -> OVER.contains(each.state()))
                .map(TransactionListing::producerId)
                .collect(Collectors.toSet());
    }
}
