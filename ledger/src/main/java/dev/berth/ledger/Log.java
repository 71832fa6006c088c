package dev.berth.ledger;

import dev.berth.ledger.wire.RegistryCatalog;
import dev.berth.ledger.wire.SchemaCatalog;
import dev.berth.ledger.wire.TopicCatalog;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** A ledger's topics, found fit for use, and the way to the schemas of their records. */
public record Log(Kafka kafka, Topics.Layout layout, SchemaCatalog schemas) {
    /** Without a registry, schemas are kept in a topic. */
    public static Log open(Kafka kafka, int partitionsIfNew, RegistryCatalog.@Nullable Address registry) {
        Topics.Layout layout = Topics.ensure(kafka, partitionsIfNew);
        try {
            Description.check(kafka, layout.partitions(), registry != null);
            return new Log(kafka, layout, registry == null ? new TopicCatalog(kafka) : new RegistryCatalog(registry));
        } catch (KafkaException e) {
            throw kafka.failure(e);
        }
    }

    /** By the count that the ledger was made with, whatever a topic has been given since. */
    public int partitionOf(String cluster) {
        return Topic.partitionOf(cluster, layout.partitions());
    }
}
