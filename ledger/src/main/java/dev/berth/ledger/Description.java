package dev.berth.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** What a ledger was started with, and cannot change: the first record of its own topic. */
final class Description {
    static final int FORMAT = 1;

    private static final String MOVE = "To move the history, use `berth export` and `berth import`";

    private Description() {}

    /** Writes it if there is none. Of two processes that do so at once, the first wins. */
    static void check(Kafka kafka, int partitions, boolean externalRegistry) {
        Properties stored = read(kafka);
        if (stored.isEmpty()) {
            boolean external = externalRegistry && Reading.isEmpty(kafka, Topic.SCHEMAS);
            String text = "format=" + FORMAT + "\npartitions=" + partitions + "\nschemas="
                    + (external ? "registry" : "topic") + "\n";
            try (Producer<String, byte[]> producer = kafka.producer()) {
                Sending.await(
                        producer, new ProducerRecord<>(kafka.name(Topic.DESCRIPTION), "ledger", text.getBytes(UTF_8)));
            }
            stored = read(kafka);
        }
        if (!Integer.toString(FORMAT).equals(stored.getProperty("format"))) {
            throw new LedgerException("the ledger in " + kafka + " has format " + stored.getProperty("format")
                    + ", and this version of Berth reads format " + FORMAT);
        } else if (!Integer.toString(partitions).equals(stored.getProperty("partitions"))) {
            throw new LedgerException("the ledger was made with " + stored.getProperty("partitions")
                    + " partitions, and its topics now have " + partitions
                    + ", so a cluster's records would lose their order. " + MOVE);
        } else if ("registry".equals(stored.getProperty("schemas")) != externalRegistry) {
            throw new LedgerException("the ledger was started " + (externalRegistry ? "without" : "with")
                    + " --schema-registry, and its records name schemas by those ids. " + MOVE);
        }
    }

    private static Properties read(Kafka kafka) {
        List<byte[]> records = new ArrayList<>();
        Reading.whole(kafka, Topic.DESCRIPTION, record -> records.add(record.value()));
        Properties stored = new Properties();
        try {
            stored.load(new ByteArrayInputStream(records.isEmpty() ? new byte[0] : records.get(0)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return stored;
    }
}
