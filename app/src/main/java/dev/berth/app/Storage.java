package dev.berth.app;

import dev.berth.ledger.Kafka;
import dev.berth.ledger.Log;
import dev.berth.ledger.wire.RegistryCatalog;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where the ledger's topics are.
 *
 * @param connection settings for Kafka's clients, or null for the embedded broker
 * @param kafkaPort of the embedded broker; zero is any free one
 */
public record Storage(
        @Nullable Map<String, String> connection,
        String prefix,
        int kafkaPort,
        int partitions,
        RegistryCatalog.@Nullable Address registry) {
    /** The broker, if it starts one, is given to {@code owner} to close. */
    public Log open(boolean toWrite, Supplier<DataFolder> folder, Consumer<AutoCloseable> owner) {
        Map<String, String> settings = connection;
        if (settings == null) {
            EmbeddedBroker broker =
                    new EmbeddedBroker(folder.get().broker(), folder.get().id(), kafkaPort);
            owner.accept(broker);
            settings = broker.kafka().connection();
        }
        Kafka kafka = new Kafka(settings, prefix);
        return toWrite ? Log.open(kafka, partitions, registry) : Log.openToRead(kafka, registry);
    }

    /** The settings hold passwords. */
    @Override
    public String toString() {
        return "Storage";
    }
}
