package dev.berth.app.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.app.DataFolder;
import dev.berth.app.Storage;
import dev.berth.ledger.Kafka;
import dev.berth.ledger.wire.RegistryCatalog;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** Where the ledger is kept. All processes of one ledger must be given the same. */
final class StorageOptions {
    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--data-dir",
            paramLabel = "D",
            description = "For the embedded Kafka and the ledger's state (default: ~/.local/share/berth).")
    @Nullable
    Path dataDir;

    @Option(
            names = "--kafka",
            paramLabel = "HOST:PORT",
            description = "An external Kafka, in place of the embedded one.")
    @Nullable
    String servers;

    @Option(
            names = "--kafka-config",
            paramLabel = "F",
            description = "Client properties for TLS and SASL, and the registry's credentials.")
    @Nullable
    Path configFile;

    @Option(
            names = "--topic-prefix",
            paramLabel = "P",
            defaultValue = Kafka.PREFIX,
            description = "The beginning of each topic's name (default: ${DEFAULT-VALUE}).")
    String prefix;

    @Option(
            names = "--schema-registry",
            paramLabel = "URL",
            description = "Take schema ids from this registry, and not from a topic.")
    @Nullable
    URI registry;

    @Mixin
    BrokerOptions broker;

    Path dataDir() {
        return requireNonNullElse(dataDir, DataFolder.defaultPath());
    }

    Storage storage() {
        broker.validate();
        Berth.require(
                command,
                prefix.matches("[A-Za-z0-9][\\w.-]{0,99}"),
                "--topic-prefix must be up to 100 letters, digits, '.', '_' and '-'");
        KafkaConfigFile config = config();
        Map<String, String> connection = new TreeMap<>(config.connection());
        Optional.ofNullable(servers).ifPresent(given -> connection.put(Kafka.SERVERS, given));
        Berth.require(
                command,
                connection.isEmpty() || connection.containsKey(Kafka.SERVERS),
                "--kafka-config needs --kafka, or bootstrap.servers in the file");
        Berth.require(
                command,
                connection
                        .getOrDefault(Kafka.SERVERS, "none:1")
                        .matches("[^,\\s]+:\\d{1,5}(\\s*,\\s*[^,\\s]+:\\d{1,5})*"),
                "--kafka must be HOST:PORT, or several apart by commas");
        Berth.require(
                command,
                registry == null
                        || (registry.getHost() != null
                                && registry.getUserInfo() == null
                                && registry.getQuery() == null
                                && String.valueOf(registry.getScheme()).matches("(?i)https?")),
                "--schema-registry must be a URL such as https://registry.example.com. Its credentials go in --kafka-config");
        return new Storage(
                connection.isEmpty() ? null : connection,
                prefix,
                broker.kafkaPort,
                broker.partitions,
                registry == null
                        ? null
                        : new RegistryCatalog.Address(
                                URI.create(registry.toString().replaceFirst("/+$", "")),
                                config.registryAuthorization()));
    }

    private KafkaConfigFile config() {
        try {
            KafkaConfigFile config = configFile == null ? KafkaConfigFile.NONE : KafkaConfigFile.read(configFile);
            if (!config.ignored().isEmpty()) {
                LoggerFactory.getLogger(StorageOptions.class)
                        .info("Not used from {}: {}", configFile, String.join(", ", config.ignored()));
            }
            Berth.require(
                    command,
                    configFile == null || !config.connection().isEmpty() || config.registryAuthorization() != null,
                    "--kafka-config: " + configFile + " has no setting that Berth uses");
            return config;
        } catch (IOException | IllegalArgumentException e) {
            throw new ParameterException(command.commandLine(), "--kafka-config: cannot read " + e.getMessage());
        }
    }
}
