package dev.berth.ledger.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.ledger.Kafka;
import dev.berth.ledger.LedgerException;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Sending;
import dev.berth.ledger.Topics;
import dev.berth.schemas.CheckpointChunk;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.Heartbeat;
import dev.berth.schemas.StoredRow;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.avro.Schema;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * Schema ids, kept in a one-partition topic of subjects and schema texts. A schema's id follows from the offset at which
 * its text first appears, so processes that register at once agree without talking to each other.
 */
public final class SchemaCatalog {
    /** One version of one subject, as a Confluent registry would report it. */
    public record Version(String subject, int version, int id, String schema) {}

    private static final Map<String, Schema> WRITTEN = Map.of(
            Topics.COMMANDS + "-value",
            CommandBatch.getClassSchema(),
            Topics.EVENTS + "-value",
            EventBatch.getClassSchema(),
            Topics.CHECKPOINTS + "-value",
            CheckpointChunk.getClassSchema(),
            Topics.HEARTBEATS + "-value",
            Heartbeat.getClassSchema(),
            "berth.ledger-state-changelog-value",
            StoredRow.getClassSchema());

    private final Kafka kafka;
    private volatile List<Version> versions = List.of();

    private SchemaCatalog(Kafka kafka) {
        this.kafka = kafka;
    }

    /** Reads the catalog, and adds those of this build's schemas that it lacks. */
    public static SchemaCatalog open(Kafka kafka) {
        SchemaCatalog catalog = new SchemaCatalog(kafka);
        catalog.reload();
        Map<String, String> missing = new TreeMap<>();
        WRITTEN.forEach((subject, schema) -> missing.put(subject, schema.toString()));
        catalog.versions.forEach(known -> missing.remove(known.subject(), known.schema()));
        if (!missing.isEmpty()) {
            try (Producer<String, byte[]> producer = kafka.producer()) {
                missing.forEach((subject, text) ->
                        Sending.await(producer, new ProducerRecord<>(Topics.SCHEMAS, subject, text.getBytes(UTF_8))));
            }
            catalog.reload();
        }
        return catalog;
    }

    /** In the order of registration. */
    public List<Version> versions() {
        return versions;
    }

    int idOf(Schema schema) {
        String text = schema.toString();
        return find(version -> version.schema().equals(text))
                .orElseThrow(() -> new LedgerException("the schema " + schema.getName() + " is not registered"))
                .id();
    }

    Schema schemaOf(int id) {
        Predicate<Version> wanted = version -> version.id() == id;
        if (find(wanted).isEmpty()) {
            reload(); // Another build may have registered it since.
        }
        Version found = find(wanted)
                .orElseThrow(() ->
                        new LedgerException("a record has schema id " + id + ", which " + Topics.SCHEMAS + " lacks"));
        return new Schema.Parser().parse(found.schema());
    }

    private Optional<Version> find(Predicate<Version> wanted) {
        return versions.stream().filter(wanted).findFirst();
    }

    private void reload() {
        List<Version> read = new ArrayList<>();
        Map<String, Integer> ids = new HashMap<>();
        Map<String, Set<String>> subjects = new HashMap<>();
        Reading.whole(kafka, Topics.SCHEMAS, record -> {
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
