package dev.berth.ledger.streams;

import dev.berth.core.Limits;
import dev.berth.ledger.Kafka;
import dev.berth.ledger.LedgerException;
import dev.berth.ledger.Topics;
import dev.berth.ledger.wire.ChunkKey;
import dev.berth.ledger.wire.Codecs;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.processor.StreamPartitioner;
import org.apache.kafka.streams.state.Stores;

/** The running topology: commands in; events, checkpoints, heartbeats and state out, all in one transaction. */
public final class Ledger implements AutoCloseable {
    private static final String APPLICATION = "berth.ledger";

    private final KafkaStreams streams;
    private final Path cleanStop;

    /**
     * Starts the topology.
     *
     * @param instanceId the same after a restart, so that the group takes this instance back without waiting for the
     *     session of the old process to expire
     * @param onFailure told when the topology has stopped for good
     */
    public Ledger(Kafka kafka, Codecs codecs, Path stateDir, String instanceId, Consumer<Throwable> onFailure) {
        loadRocksDb(stateDir);
        cleanStop = stateDir.resolve("stopped-cleanly");
        if (!Files.exists(cleanStop) && Files.isDirectory(stateDir.resolve(APPLICATION))) {
            HangingTransactions.abort(kafka);
        }
        dropStoresAfterCrash(stateDir.resolve(APPLICATION), cleanStop);
        streams = new KafkaStreams(topology(codecs), settings(kafka, stateDir, instanceId));
        streams.setUncaughtExceptionHandler(failure -> {
            onFailure.accept(failure);
            return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
        streams.start();
    }

    public boolean isRunning() {
        return streams.state() == KafkaStreams.State.RUNNING;
    }

    @Override
    public void close() {
        try {
            if (streams.close(CloseOptions.timeout(Duration.ofSeconds(10)))) {
                Files.writeString(cleanStop, "");
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * RocksDB runs without its write-ahead log, so after a crash only the changelog is certain. The file with the process
     * id stays: it lets this process abort the last one's transaction at once.
     */
    private static void dropStoresAfterCrash(Path stores, Path cleanStop) {
        try {
            if (!Files.deleteIfExists(cleanStop) && Files.isDirectory(stores)) {
                try (DirectoryStream<Path> tasks = Files.newDirectoryStream(stores, Files::isDirectory)) {
                    for (Path task : tasks) {
                        org.apache.kafka.common.utils.Utils.delete(task.toFile());
                    }
                }
            }
        } catch (IOException e) {
            throw new LedgerException("cannot clear " + stores + " after a crash: " + e.getMessage(), e);
        }
    }

    /** Left to itself, RocksDB unpacks a new copy of its library at each start, and every crash leaks one. */
    private static void loadRocksDb(Path stateDir) {
        try {
            org.rocksdb.NativeLibraryLoader.getInstance()
                    .loadLibrary(
                            Files.createDirectories(stateDir).toAbsolutePath().toString());
        } catch (IOException e) {
            throw new LedgerException("cannot unpack RocksDB into " + stateDir + ": " + e.getMessage(), e);
        }
    }

    private static Topology topology(Codecs codecs) {
        StringSerializer keys = new StringSerializer();
        ByteArraySerializer values = new ByteArraySerializer();
        return new Topology()
                .addSource("commands", new StringDeserializer(), new ByteArrayDeserializer(), Topics.COMMANDS)
                .addProcessor("ledger", () -> new LedgerProcessor(codecs), "commands")
                .addStateStore(
                        Stores.keyValueStoreBuilder(
                                        Stores.persistentKeyValueStore(LedgerProcessor.STORE),
                                        Serdes.String(),
                                        Serdes.ByteArray())
                                .withLoggingEnabled(Topics.keepLatest()),
                        "ledger")
                .addSink(Topics.EVENTS, Topics.EVENTS, keys, values, "ledger")
                .addSink(Topics.HEARTBEATS, Topics.HEARTBEATS, keys, values, "ledger")
                .addSink(Topics.CHECKPOINTS, Topics.CHECKPOINTS, keys, values, new ByCluster(), "ledger");
    }

    /** A checkpoint's chunks go to the partition number of the cluster's events, where readers see all of a transaction or none. */
    private static final class ByCluster implements StreamPartitioner<String, byte[]> {
        @Override
        @SuppressWarnings("removal") // Deprecated in Kafka 4.4, and still the one method that must be implemented.
        public Optional<Set<Integer>> partitions(String topic, String key, byte[] value, int partitions) {
            return Optional.of(Set.of(Topics.partitionOf(ChunkKey.parse(key).cluster(), partitions)));
        }
    }

    private static StreamsConfig settings(Kafka kafka, Path stateDir, String instanceId) {
        Map<String, Object> settings = kafka.settings();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, APPLICATION);
        settings.put(StreamsConfig.STATE_DIR_CONFIG, stateDir.toString());
        settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
        settings.put(StreamsConfig.ROCKSDB_CONFIG_SETTER_CLASS_CONFIG, BoundedRocksDb.class);
        // RocksDB sees committed writes only, so a crash never leaves it ahead of the changelog.
        settings.put("enable.transactional.statestores", true);
        settings.put(StreamsConfig.mainConsumerPrefix(ConsumerConfig.GROUP_INSTANCE_ID_CONFIG), instanceId);
        // The processor commits by itself, which sends everything at once; lingering only saves small requests.
        settings.put(StreamsConfig.producerPrefix(ProducerConfig.BATCH_SIZE_CONFIG), 256 * 1024);
        settings.put(StreamsConfig.producerPrefix(ProducerConfig.MAX_REQUEST_SIZE_CONFIG), Limits.RECORD_BYTES);
        settings.put(StreamsConfig.producerPrefix(ProducerConfig.TRANSACTION_TIMEOUT_CONFIG), 60_000);
        // A transaction's first write is refused until the markers of the last one are down, and then waits this long.
        settings.put(StreamsConfig.producerPrefix(ProducerConfig.RETRY_BACKOFF_MS_CONFIG), 5);
        return new StreamsConfig(settings);
    }
}
