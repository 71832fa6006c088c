package dev.berth.ledger;

import dev.berth.ledger.wire.RegistryCatalog;
import dev.berth.ledger.wire.SchemaCatalog;
import dev.berth.ledger.wire.TopicCatalog;
import java.util.Map;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** A ledger's topics, and the way to the schemas of their records. Without a registry, those are kept in a topic. */
public record Log(Kafka kafka, Topics.Layout layout, SchemaCatalog schemas) {
    /** Makes what is missing, and refuses what is not safe to write to. */
    public static Log open(Kafka kafka, int partitionsIfNew, RegistryCatalog.@Nullable Address registry) {
        Topics.Layout layout = Topics.ensure(kafka, partitionsIfNew);
        try {
            Description description = Description.readOrWrite(kafka, layout, registry != null);
            description.checkReadable(registry != null);
            description.checkWritable(layout);
            return new Log(kafka, layout, catalog(kafka, registry));
        } catch (KafkaException e) {
            throw kafka.failure(e);
        }
    }

    /** Takes the topics as they are, so that a ledger which may not run can still be exported. */
    public static Log openToRead(Kafka kafka, RegistryCatalog.@Nullable Address registry) {
        try {
            Description description = Description.read(kafka);
            description.checkReadable(registry != null);
            return new Log(kafka, new Topics.Layout(description.partitions(), Map.of()), catalog(kafka, registry));
        } catch (KafkaException e) {
            throw kafka.failure(e);
        }
    }

    /** By the count that the ledger was made with, whatever a topic has been given since. */
    public int partitionOf(String cluster) {
        return Topic.partitionOf(cluster, layout.partitions());
    }

    public void markImport(boolean underWay) {
        Description.markImport(kafka, underWay);
    }

    /** New events after a part of an export would fork its chain. */
    public void checkNoImportIsUnderWay() {
        if (Description.read(kafka).isImporting()) {
            throw new LedgerException("an import into this ledger has not finished. Run `berth import` again");
        }
    }

    private static SchemaCatalog catalog(Kafka kafka, RegistryCatalog.@Nullable Address registry) {
        return registry == null ? new TopicCatalog(kafka) : new RegistryCatalog(registry);
    }
}
