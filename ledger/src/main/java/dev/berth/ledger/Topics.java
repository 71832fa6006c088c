package dev.berth.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.utils.Utils;

/** The ledger's topics. All but {@link #SCHEMAS} keep each cluster's records in one partition. */
public final class Topics {
    public static final String COMMANDS = "berth.commands";
    public static final String EVENTS = "berth.events";
    public static final String CHECKPOINTS = "berth.checkpoints";
    public static final String HEARTBEATS = "berth.heartbeats";
    public static final String SCHEMAS = "berth.schemas";

    /** The ledger's timestamps never go back, so after a fast clock is corrected they lie in the future. */
    private static final String ANY_TIME = Long.toString(Long.MAX_VALUE);

    private static final Map<String, String> FOREVER = Map.of(
            TopicConfig.CLEANUP_POLICY_CONFIG,
            TopicConfig.CLEANUP_POLICY_DELETE,
            TopicConfig.MESSAGE_TIMESTAMP_AFTER_MAX_MS_CONFIG,
            ANY_TIME,
            TopicConfig.RETENTION_MS_CONFIG,
            "-1",
            TopicConfig.RETENTION_BYTES_CONFIG,
            "-1");

    /** Kafka compacts only closed segments, so small ones keep these topics near the size of live state. */
    private static final Map<String, String> LATEST = Map.of(
            TopicConfig.CLEANUP_POLICY_CONFIG,
            TopicConfig.CLEANUP_POLICY_COMPACT,
            TopicConfig.MESSAGE_TIMESTAMP_AFTER_MAX_MS_CONFIG,
            ANY_TIME,
            TopicConfig.SEGMENT_BYTES_CONFIG,
            Integer.toString(16 << 20),
            TopicConfig.SEGMENT_MS_CONFIG,
            Long.toString(Duration.ofHours(1).toMillis()));

    private Topics() {}

    /** Settings for a topic of which only each key's newest record matters. */
    public static Map<String, String> keepLatest() {
        return LATEST;
    }

    /** Where Kafka's default partitioner puts a record whose key is the cluster's name. */
    public static int partitionOf(String cluster, int partitions) {
        return Utils.toPositive(Utils.murmur2(cluster.getBytes(UTF_8))) % partitions;
    }

    /** Creates the topics that are missing, with the partition count of those that exist. */
    public static void create(Kafka kafka, int partitionsIfNew) {
        try (Admin admin = kafka.admin()) {
            Set<String> existing = admin.listTopics().names().get();
            int partitions = partitionsIfNew;
            for (String topic : List.of(COMMANDS, EVENTS)) {
                if (existing.contains(topic)) {
                    partitions = requireNonNull(admin.describeTopics(List.of(topic))
                                    .allTopicNames()
                                    .get()
                                    .get(topic))
                            .partitions()
                            .size();
                }
            }
            List<NewTopic> missing = Stream.of(
                            topic(COMMANDS, partitions, Map.of()),
                            topic(EVENTS, partitions, FOREVER),
                            topic(CHECKPOINTS, partitions, LATEST),
                            topic(HEARTBEATS, 1, LATEST),
                            topic(SCHEMAS, 1, FOREVER))
                    .filter(topic -> !existing.contains(topic.name()))
                    .toList();
            admin.createTopics(missing).all().get();
        } catch (ExecutionException e) {
            throw new LedgerException("cannot create Berth's topics: " + e.getMessage(), e);
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        }
    }

    private static NewTopic topic(String name, int partitions, Map<String, String> settings) {
        return new NewTopic(name, Optional.of(partitions), Optional.empty()).configs(settings);
    }
}
