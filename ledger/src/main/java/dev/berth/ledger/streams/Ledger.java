package dev.berth.ledger.streams;

import dev.berth.core.Limits;
import dev.berth.ledger.Kafka;
import dev.berth.ledger.LedgerException;
import dev.berth.ledger.Log;
import dev.berth.ledger.Topic;
import dev.berth.ledger.client.Rebuilds;
import dev.berth.ledger.wire.ChunkKey;
import dev.berth.ledger.wire.Codecs;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.ToIntFunction;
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

    private final KafkaStreams streams;
    private final Path cleanStop;
    private final String stateId;
    private final boolean alone;

    /**
     * Starts the topology.
     *
     * @param instanceId the same after a restart, so that the group takes this instance back without waiting for the
     *     session of the old process to expire
     * @param alone whether the broker is this process's own, so that no other instance could take over
     * @param onFailure told when the topology has stopped for good
     */
    public Ledger(
            Log log, Codecs codecs, Path stateDir, String instanceId, boolean alone, Consumer<Throwable> onFailure) {
        loadRocksDb(stateDir);
        this.alone = alone;
        stateId = log.layout().idOf(Topic.CHANGELOG);
        cleanStop = stateDir.resolve("stopped-cleanly");
        dropStoresInDoubt(stateDir.resolve(applicationOf(log.kafka())));
        streams = new KafkaStreams(topology(log, codecs), settings(log.kafka(), stateDir, instanceId, alone));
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
            CloseOptions options = CloseOptions.timeout(Duration.ofSeconds(10));
            if (streams.close(
                    alone
                            ? options
                            : options.withGroupMembershipOperation(
                                    CloseOptions.GroupMembershipOperation.LEAVE_GROUP))) {
                Files.writeString(cleanStop, stateId);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * RocksDB runs without its write-ahead log, so after a crash only the changelog is certain. Nor is a copy of another changelog any good. The file with the process
     * id stays: it lets this process abort the last one's transaction at once.
     */
    private void dropStoresInDoubt(Path stores) {
        try {
            boolean sound =
                    Files.exists(cleanStop) && Files.readString(cleanStop).equals(stateId);
            Files.deleteIfExists(cleanStop);
            if (!sound && Files.isDirectory(stores)) {
                try (DirectoryStream<Path> tasks = Files.newDirectoryStream(stores, Files::isDirectory)) {
                    for (Path task : tasks) {
                        org.apache.kafka.common.utils.Utils.delete(task.toFile());
                    }
                }
            }
        } catch (IOException e) {
            throw new LedgerException("cannot clear " + stores + ": " + e.getMessage(), e);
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

    private static String applicationOf(Kafka kafka) {
        return kafka.prefix() + "ledger";
    }

    private static Topology topology(Log log, Codecs codecs) {
        Rebuilds rebuilds = new Rebuilds(log, codecs);
        Topology topology = new Topology()
                .addSource(
                        "commands",
                        new StringDeserializer(),
                        new ByteArrayDeserializer(),
                        log.kafka().name(Topic.COMMANDS))
                .addProcessor("ledger", () -> new LedgerProcessor(log, codecs, rebuilds), "commands")
                .addStateStore(
                        Stores.keyValueStoreBuilder(
                                Stores.persistentKeyValueStore(LedgerProcessor.STORE),
                                Serdes.String(),
                                Serdes.ByteArray()),
                        "ledger");
        Map<Topic, ToIntFunction<String>> sinks = new EnumMap<>(Map.of(
                Topic.EVENTS,
                log::partitionOf,
                Topic.CHECKPOINTS,
                key -> log.partitionOf(ChunkKey.parse(key).cluster()),
                Topic.HEARTBEATS,
                key -> 0,
                Topic.SET_ASIDE,
                key -> 0));
        sinks.forEach((topic, partition) -> topology.addSink(
                topic.name(),
                log.kafka().name(topic),
                new StringSerializer(),
                new ByteArraySerializer(),
                new ByKey(partition),
                "ledger"));
        return topology;
    }

    private record ByKey(ToIntFunction<String> partition) implements StreamPartitioner<String, byte[]> {
        @Override
        @SuppressWarnings("removal") // Deprecated in Kafka 4.4, and still the one method that must be implemented.
        public Optional<Set<Integer>> partitions(String topic, String key, byte[] value, int partitions) {
            return Optional.of(Set.of(partition.applyAsInt(key)));
        }
    }

    private static StreamsConfig settings(Kafka kafka, Path stateDir, String instanceId, boolean alone) {
        Map<String, Object> settings = kafka.settings();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, applicationOf(kafka));
        settings.put(StreamsConfig.STATE_DIR_CONFIG, stateDir.toString());
        settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
        settings.put(StreamsConfig.ROCKSDB_CONFIG_SETTER_CLASS_CONFIG, BoundedRocksDb.class);
        // RocksDB sees committed writes only, so a crash never leaves it ahead of the changelog.
        settings.put("enable.transactional.statestores", true);
        settings.put(StreamsConfig.mainConsumerPrefix(ConsumerConfig.GROUP_INSTANCE_ID_CONFIG), instanceId);
        // The processor commits by itself, which sends everything at once; lingering only saves small requests.
        settings.put(StreamsConfig.producerPrefix(ProducerConfig.BATCH_SIZE_CONFIG), 256 * 1024);
        settings.put(StreamsConfig.producerPrefix(ProducerConfig.MAX_REQUEST_SIZE_CONFIG), Limits.RECORD_BYTES);
        // A transaction that an instance dies in holds readers back until it times out, unless that instance returns.
        settings.put(StreamsConfig.producerPrefix(ProducerConfig.TRANSACTION_TIMEOUT_CONFIG), alone ? 60_000 : 10_000);
        if (!alone) {
            settings.put(StreamsConfig.NUM_STANDBY_REPLICAS_CONFIG, 1);
            // The least that brokers allow by default.
            settings.put(StreamsConfig.mainConsumerPrefix(ConsumerConfig.SESSION_TIMEOUT_MS_CONFIG), 6000);
            settings.put(StreamsConfig.mainConsumerPrefix(ConsumerConfig.HEARTBEAT_INTERVAL_MS_CONFIG), 500);
        }
        // A transaction's first write is refused until the markers of the last one are down, and then waits this long.
        settings.put(StreamsConfig.producerPrefix(ProducerConfig.RETRY_BACKOFF_MS_CONFIG), 5);
        return new StreamsConfig(settings);
    }
}
