package dev.berth.ledger;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Limits;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.CommonClientConfigs;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** One Kafka cluster, and clients for it with the settings that the ledger depends on. */
public record Kafka(Map<String, String> connection, String prefix) {
    public static final String PREFIX = "berth.";
    public static final String SERVERS = CommonClientConfigs.BOOTSTRAP_SERVERS_CONFIG;

    public static Kafka at(String servers) {
        return new Kafka(Map.of(SERVERS, servers), PREFIX);
    }

    public String bootstrapServers() {
        return requireNonNull(connection.get(SERVERS));
    }

    public String name(Topic topic) {
        return prefix + topic.suffix();
    }

    public String subject(Topic topic) {
        return name(topic) + "-value";
    }

    /** The connection's settings hold passwords. */
    @Override
    public String toString() {
        return "Kafka at " + bootstrapServers();
    }

    /** In an operator's words. */
    public LedgerException failure(Exception failure) {
        Throwable cause = failure;
        while (cause.getCause() != null && !(cause instanceof org.apache.kafka.common.errors.ApiException)) {
            cause = cause.getCause();
        }
        if (cause instanceof org.apache.kafka.common.errors.TimeoutException) {
            return new LedgerException(
                    "cannot reach " + this + ". Check the address, and security.protocol in --kafka-config", failure);
        }
        // The parser of sasl.jaas.config quotes what it could not read.
        boolean mayQuoteSecret = String.valueOf(cause.getMessage())
                .matches("(?s).*(JAAS|Value not specified|login module control flag).*");
        return new LedgerException(
                "cannot use " + this + ": "
                        + (mayQuoteSecret ? "sasl.jaas.config is missing or malformed" : cause.getMessage()),
                failure);
    }

    public Map<String, Object> settings() {
        Map<String, Object> settings = new HashMap<>(connection);
        settings.put(CommonClientConfigs.METRIC_REPORTER_CLASSES_CONFIG, "");
        settings.put(CommonClientConfigs.ENABLE_METRICS_PUSH_CONFIG, false);
        return settings;
    }

    public Admin admin() {
        return Admin.create(settings());
    }

    /** Never gives a record up, so that an outage delays commands and loses none from the middle of a stream. */
    public Producer<String, byte[]> producer() {
        Map<String, Object> settings = settings();
        settings.put(ProducerConfig.LINGER_MS_CONFIG, 0);
        settings.put(ProducerConfig.MAX_REQUEST_SIZE_CONFIG, Limits.RECORD_BYTES);
        settings.put(ProducerConfig.DELIVERY_TIMEOUT_MS_CONFIG, Integer.MAX_VALUE);
        settings.put(ProducerConfig.MAX_BLOCK_MS_CONFIG, Long.MAX_VALUE);
        return new KafkaProducer<>(settings, new StringSerializer(), new ByteArraySerializer());
    }

    /** Reads committed records only, and belongs to no group. */
    public org.apache.kafka.clients.consumer.Consumer<String, byte[]> reader() {
        Map<String, Object> settings = settings();
        settings.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
        settings.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "earliest");
        settings.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
        return new KafkaConsumer<>(settings, new StringDeserializer(), new ByteArrayDeserializer());
    }
}
