package dev.berth.ledger.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.ledger.Kafka;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Sending;
import dev.berth.ledger.Topic;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Schema ids, kept in a one-partition topic of subjects and schema texts. A schema's id follows from the offset at which
 * its text first appears, so processes that register at once agree without talking to each other.
 */
public final class TopicCatalog implements SchemaCatalog {
    private final Kafka kafka;
    private volatile List<Version> versions = List.of();

    public TopicCatalog(Kafka kafka) {
        this.kafka = kafka;
        reload();
    }

    @Override
    public int idOf(String subject, String schema) {
        Predicate<Version> wanted =
                version -> version.subject().equals(subject) && version.schema().equals(schema);
        if (find(wanted).isEmpty()) {
            try (Producer<String, byte[]> producer = kafka.producer()) {
                Sending.await(
                        producer, new ProducerRecord<>(kafka.name(Topic.SCHEMAS), subject, schema.getBytes(UTF_8)));
            }
            reload();
        }
        return find(wanted).orElseThrow().id();
    }

    @Override
    public Optional<String> schemaOf(int id) {
        Predicate<Version> wanted = version -> version.id() == id;
        if (find(wanted).isEmpty()) {
            reload(); // Another build may have registered it since.
        }
        return find(wanted).map(Version::schema);
    }

    @Override
    public List<Version> versions() {
        return versions;
    }

    private Optional<Version> find(Predicate<Version> wanted) {
        return versions.stream().filter(wanted).findFirst();
    }

    private synchronized void reload() {
        List<Version> read = new ArrayList<>();
        Map<String, Integer> ids = new HashMap<>();
        Map<String, Set<String>> subjects = new HashMap<>();
        Reading.whole(kafka, Topic.SCHEMAS, record -> {
            String text = new String(record.value(), UTF_8);
            int id = ids.computeIfAbsent(text, unused -> Math.toIntExact(record.offset() + 1));
            Set<String> texts = subjects.computeIfAbsent(record.key(), unused -> new HashSet<>());
            if (texts.add(text)) {
                read.add(new Version(record.key(), texts.size(), id, text));
            }
        });
        versions = List.copyOf(read);
    }
}
