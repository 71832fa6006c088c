package dev.berth.app.cli;

import dev.berth.app.Pipeline;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options that {@code run} and {@code demo} share. */
final class ServerOptions {
    private static final int PORT_MAX = 65535;
    private static final int PARTITIONS_MAX = 256;

    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--listen",
            paramLabel = "ADDR",
            defaultValue = "127.0.0.1",
            description = "Loopback address of the HTTP API (default: 127.0.0.1).")
    InetAddress listen;

    @Option(
            names = "--port",
            paramLabel = "P",
            defaultValue = "8470",
            description = "Port of the HTTP API (default: 8470).")
    int port;

    @Option(
            names = "--kafka-port",
            paramLabel = "P",
            defaultValue = "0",
            description = "Loopback port of the embedded Kafka (default: a free one).")
    int kafkaPort;

    @Option(
            names = "--partitions",
            paramLabel = "N",
            defaultValue = "4",
            description = "Partitions of each topic, fixed when the topics are made (default: 4).")
    int partitions;

    void validate() {
        require(listen.isLoopbackAddress(), "--listen must be a loopback address, because the API has no login yet");
        require(port >= 0 && port <= PORT_MAX, "--port must be from 0 to " + PORT_MAX);
        require(kafkaPort >= 0 && kafkaPort <= PORT_MAX, "--kafka-port must be from 0 to " + PORT_MAX);
        require(partitions >= 1 && partitions <= PARTITIONS_MAX, "--partitions must be from 1 to " + PARTITIONS_MAX);
    }

    Pipeline.Settings settings(@Nullable Path dataDir) {
        String address = listen instanceof Inet6Address ? "::1" : listen.getHostAddress();
        return new Pipeline.Settings(dataDir, address, port, kafkaPort, partitions);
    }

    void require(boolean condition, String message) {
        Berth.require(command, condition, message);
    }
}
