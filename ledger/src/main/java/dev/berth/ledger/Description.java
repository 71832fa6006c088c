package dev.berth.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Properties;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** What a ledger was started with, and cannot change: the first record of its own topic. Later ones mark imports. */
final class Description {
    private static final String FORMAT = "1";
    private static final String IMPORT = "import";
    private static final String BEGUN = "begun";

    private final Kafka kafka;
    private final Properties stored = new Properties();
    private boolean importing;

    private Description(Kafka kafka) {
        this.kafka = kafka;
        Reading.whole(kafka, Topic.DESCRIPTION, record -> {
            String text = new String(record.value(), UTF_8);
            if (IMPORT.equals(record.key())) {
                importing = text.equals(BEGUN);
            } else if (stored.isEmpty()) {
                text.lines()
                        .map(line -> line.split("=", 2))
                        .forEach(field -> stored.setProperty(field[0], field[field.length - 1]));
            }
        });
    }

    static Description read(Kafka kafka) {
        return new Description(kafka);
    }

    /** Of two processes that write one at once, the first wins. */
    static Description readOrWrite(Kafka kafka, Topics.Layout layout, boolean externalRegistry) {
        Description found = read(kafka);
        if (!found.stored.isEmpty()) {
            return found;
        }
        boolean external = externalRegistry && Reading.isEmpty(kafka, Topic.SCHEMAS);
        append(
                kafka,
                "ledger",
                String.join(
                        "\n",
                        "format=" + FORMAT,
                        "partitions=" + layout.partitions(),
                        "ids=" + (external ? "registry" : "topic"),
                        Topic.EVENTS.suffix() + "=" + layout.idOf(Topic.EVENTS),
                        Topic.SCHEMAS.suffix() + "=" + layout.idOf(Topic.SCHEMAS)));
        return read(kafka);
    }

    static void markImport(Kafka kafka, boolean underWay) {
        append(kafka, IMPORT, underWay ? BEGUN : "done");
    }

    int partitions() {
        return Integer.parseInt(stored.getProperty("partitions"));
    }

    boolean isImporting() {
        return importing;
    }

    void checkReadable(boolean externalRegistry) {
        if (!FORMAT.equals(stored.getProperty("format"))) {
            throw new LedgerException(
                    stored.isEmpty()
                            ? kafka + " has no ledger yet. Start a process with the role ledger first"
                            : "the ledger in " + kafka + " has format " + stored.getProperty("format")
                                    + ", and this version of Berth reads format " + FORMAT);
        } else if ("registry".equals(stored.getProperty("ids")) != externalRegistry) {
            throw new LedgerException(
                    "the ledger was started " + (externalRegistry ? "without" : "with")
                            + " --schema-registry, and its records name schemas by those ids. To move the history, use `berth export` and `berth import`");
        }
    }

    void checkWritable(Topics.Layout layout) {
        if (partitions() != layout.partitions()) {
            throw new LedgerException(
                    "the ledger was made with " + partitions() + " partitions, and its topics now have "
                            + layout.partitions()
                            + ", so a cluster's records would lose their order. Export it through `berth run --roles api`, and import that under a new --topic-prefix");
        }
        for (Topic topic : List.of(Topic.EVENTS, Topic.SCHEMAS)) {
            if (!layout.idOf(topic).equals(stored.getProperty(topic.suffix()))) {
                throw new LedgerException(
                        kafka.name(topic)
                                + " is not the topic that the ledger was made with, so its history is gone. Import an export under a new --topic-prefix, or start afresh under one");
            }
        }
    }

    private static void append(Kafka kafka, String key, String text) {
        try (Producer<String, byte[]> producer = kafka.producer()) {
            Sending.await(producer, new ProducerRecord<>(kafka.name(Topic.DESCRIPTION), key, text.getBytes(UTF_8)));
        }
    }
}
