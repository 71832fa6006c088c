package dev.berth.ledger;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Limits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Makes the topics that are missing, and refuses those in which history or order could be lost. */
public final class Topics {
    private static final int REPLICAS = 3;
    private static final int TIMEOUT_MILLIS = 30_000;

    /** A topic that is deleted and made anew has another id. */
    public record Layout(int partitions, Map<Topic, String> ids) {
        public String idOf(Topic topic) {
            return requireNonNull(ids.get(topic));
        }
    }

    private Topics() {}

    public static Layout ensure(Kafka kafka, int partitionsIfNew) {
        Map<String, Object> settings = kafka.settings();
        settings.put(AdminClientConfig.DEFAULT_API_TIMEOUT_MS_CONFIG, TIMEOUT_MILLIS);
        try (Admin admin = Admin.create(settings)) {
            Set<String> existing = admin.listTopics().names().get();
            List<String> partitioned = Stream.of(Topic.values())
                    .filter(Topic::isPartitioned)
                    .map(kafka::name)
                    .filter(existing::contains)
                    .toList();
            int partitions = partitioned.isEmpty()
                    ? partitionsIfNew
                    : describe(admin, partitioned.get(0)).partitions().size();
            create(
                    admin,
                    kafka,
                    Stream.of(Topic.values())
                            .filter(topic -> !existing.contains(kafka.name(topic)))
                            .toList(),
                    partitions);
            List<String> faults = new ArrayList<>();
            Map<Topic, String> ids = new EnumMap<>(Topic.class);
            for (Topic topic : Topic.values()) {
                TopicDescription description = describe(admin, kafka.name(topic));
                faults.addAll(faults(admin, topic, description, partitions));
                ids.put(topic, description.topicId().toString());
            }
            if (!faults.isEmpty()) {
                throw new LedgerException("the ledger would not be safe in these topics: " + String.join("; ", faults));
            }
            return new Layout(partitions, ids);
        } catch (ExecutionException | KafkaException e) {
            throw kafka.failure(e);
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        }
    }

    private static void create(Admin admin, Kafka kafka, List<Topic> missing, int partitions)
            throws ExecutionException, InterruptedException {
        int replicas = missing.isEmpty()
                ? 0
                : Math.min(REPLICAS, admin.describeCluster().nodes().get().size());
        for (Topic topic : missing) {
            Map<String, String> settings = new TreeMap<>(required(topic));
            settings.putAll(advised(topic, replicas));
            int count = topic.isPartitioned() ? partitions : 1;
            try {
                admin.createTopics(List.of(new NewTopic(kafka.name(topic), count, (short) replicas).configs(settings)))
                        .all()
                        .get();
            } catch (ExecutionException e) {
                if (e.getCause() instanceof AuthorizationException) {
                    throw new LedgerException(
                            "the topic " + kafka.name(topic)
                                    + " does not exist or is hidden from these credentials, and they may not create it. It needs "
                                    + count + " partitions and " + settings,
                            e);
                } else if (!(e.getCause() instanceof TopicExistsException)) {
                    throw e;
                }
            }
        }
    }

    private static List<String> faults(Admin admin, Topic topic, TopicDescription description, int partitions)
            throws ExecutionException, InterruptedException {
        String name = description.name();
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, name);
        org.apache.kafka.clients.admin.Config config =
                retrying(() -> admin.describeConfigs(List.of(resource)).all()).get(resource);
        UnaryOperator<String> valueOf =
                key -> Optional.ofNullable(requireNonNull(config).get(key))
                        .map(ConfigEntry::value)
                        .orElse("");
        List<String> faults = new ArrayList<>();
        int wanted = topic.isPartitioned() ? partitions : 1;
        if (description.partitions().size() != wanted) {
            faults.add(name + " has " + description.partitions().size() + " partitions and needs " + wanted);
        }
        required(topic).forEach((key, value) -> {
            String actual = valueOf.apply(key);
            boolean enough = key.equals(TopicConfig.MAX_MESSAGE_BYTES_CONFIG)
                    && actual.matches("\\d+")
                    && Long.parseLong(actual) >= Long.parseLong(value);
            if (!actual.equals(value) && !enough) {
                faults.add(name + " has " + key + "=" + actual + " and needs " + value);
            }
        });
        return faults;
    }

    private static Map<String, String> required(Topic topic) {
        Map<String, String> settings = new TreeMap<>();
        settings.put(
                TopicConfig.CLEANUP_POLICY_CONFIG,
                topic.keeps() == Topic.Keeps.LATEST
                        ? TopicConfig.CLEANUP_POLICY_COMPACT
                        : TopicConfig.CLEANUP_POLICY_DELETE);
        settings.put(TopicConfig.UNCLEAN_LEADER_ELECTION_ENABLE_CONFIG, "false");
        if (topic.keeps() == Topic.Keeps.ALL) {
            settings.put(TopicConfig.RETENTION_MS_CONFIG, "-1");
            settings.put(TopicConfig.RETENTION_BYTES_CONFIG, "-1");
        }
        if (topic.isPartitioned() || topic == Topic.SET_ASIDE) {
            settings.put(TopicConfig.MAX_MESSAGE_BYTES_CONFIG, Integer.toString(Limits.RECORD_BYTES));
        }
        if (topic == Topic.EVENTS) {
            settings.put(
                    TopicConfig.MESSAGE_TIMESTAMP_TYPE_CONFIG, "CreateTime"); // Followers seek by the ledger's own.
        }
        return settings;
    }

    private static Map<String, String> advised(Topic topic, int replicas) {
        Map<String, String> settings = new TreeMap<>();
        settings.put(TopicConfig.MIN_IN_SYNC_REPLICAS_CONFIG, replicas == REPLICAS ? "2" : "1");
        // The ledger's timestamps never go back, so after a fast clock is corrected they lie in the future.
        settings.put(TopicConfig.MESSAGE_TIMESTAMP_AFTER_MAX_MS_CONFIG, Long.toString(Long.MAX_VALUE));
        if (topic.keeps() == Topic.Keeps.LATEST) {
            // Kafka compacts only closed segments, so small ones keep these topics near the size of live state.
            settings.put(TopicConfig.SEGMENT_BYTES_CONFIG, Integer.toString(16 << 20));
            settings.put(
                    TopicConfig.SEGMENT_MS_CONFIG,
                    Long.toString(Duration.ofHours(1).toMillis()));
        }
        return settings;
    }

    private static TopicDescription describe(Admin admin, String topic)
            throws ExecutionException, InterruptedException {
        return requireNonNull(
                retrying(() -> admin.describeTopics(List.of(topic)).allTopicNames())
                        .get(topic));
    }

    /** Brokers learn of a new topic a moment after the controller has made it. */
    private static <T> T retrying(Supplier<KafkaFuture<T>> call) throws ExecutionException, InterruptedException {
        for (int looks = 1; ; looks++) {
            try {
                return call.get().get();
            } catch (ExecutionException e) {
                if (!(e.getCause() instanceof UnknownTopicOrPartitionException) || looks == 500) {
                    throw e;
                }
                Thread.sleep(20);
            }
        }
    }
}
