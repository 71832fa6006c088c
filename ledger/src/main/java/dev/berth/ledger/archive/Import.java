package dev.berth.ledger.archive;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.Kafka;
import dev.berth.ledger.LedgerException;
import dev.berth.ledger.Log;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Sending;
import dev.berth.ledger.Topic;
import dev.berth.ledger.wire.CheckpointChunks;
import dev.berth.ledger.wire.Codec;
import dev.berth.ledger.wire.Codecs;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Writes exports into a ledger that has never run. The ledger builds its state from them when it first does. */
public final class Import {
    private final List<Path> files;
    private final Set<String> schemas = new LinkedHashSet<>();
    private final Verifier verified;

    /** The files are a whole export and then its increments. Throws unless they are sound. */
    public Import(List<Path> files) {
        this.files = files;
        this.verified = verify(List.of());
    }

    /** One that was interrupted goes on where it stopped. Returns the heads. */
    public List<Head> into(Log log) {
        Kafka kafka = log.kafka();
        if (!Reading.isEmpty(kafka, Topic.COMMANDS)) {
            throw new LedgerException("the ledger in " + kafka
                    + " has been in use. Import into a new data folder, or under a new --topic-prefix");
        }
        // Oldest first, and before this version's, as a registry that checks compatibility wants them.
        Map<String, Integer> ids = new HashMap<>();
        schemas.forEach(text -> ids.put(text, log.schemas().idOf(kafka.subject(Topic.EVENTS), text)));
        Codecs codecs = Codecs.of(log);
        Map<String, Head> present = new HashMap<>();
        Export.entries(log, codecs.events(), Map.of(), entry -> present.put(entry.cluster(), Head.of(entry)));
        if (!present.isEmpty()) {
            verify(present.values().stream()
                    .map(head -> new Verifier.Expectation(head, null))
                    .toList());
        }
        log.markImport(true);
        try (Producer<String, byte[]> producer = kafka.producer()) {
            files.forEach(file -> Archive.read(file, entry -> {
                Head through = present.get(entry.cluster());
                if (through == null || entry.batch().getFirstSequence() > through.sequence()) {
                    byte[] record = Codec.frame(
                            requireNonNull(ids.get(entry.schema().text())),
                            entry.body().array());
                    Sending.await(
                            producer,
                            new ProducerRecord<>(
                                    kafka.name(Topic.EVENTS),
                                    log.partitionOf(entry.cluster()),
                                    entry.timestamp(),
                                    entry.cluster(),
                                    record));
                }
            }));
            for (Verifier.Replayed each : verified.clusters()) {
                String cluster = each.head().cluster();
                CheckpointChunks.of(cluster, each.logHead(), each.at(), each.state(), codecs.checkpoints())
                        .forEach((key, chunk) -> Sending.await(
                                producer,
                                new ProducerRecord<>(
                                        kafka.name(Topic.CHECKPOINTS), log.partitionOf(cluster), key, chunk)));
            }
        }
        log.markImport(false);
        return verified.clusters().stream().map(Verifier.Replayed::head).toList();
    }

    private Verifier verify(List<Verifier.Expectation> present) {
        Verifier verifier = new Verifier(present);
        files.forEach(file -> Archive.read(
                file, verifier.andThen(entry -> schemas.add(entry.schema().text()))));
        if (!verifier.faults().isEmpty()) {
            throw new LedgerException((present.isEmpty()
                            ? "nothing was imported, as the files are not a whole log in order: "
                            : "the ledger has events that the files lack: ")
                    + String.join("; ", verifier.faults()));
        }
        return verifier;
    }
}
