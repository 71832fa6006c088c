package dev.berth.app.cli;

import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options that matter where topics are made, or the embedded broker runs. */
final class BrokerOptions {
    private static final int PARTITIONS_MAX = 256;

    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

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
        Berth.require(
                command,
                kafkaPort >= 0 && kafkaPort <= ServerOptions.PORT_MAX,
                "--kafka-port must be from 0 to " + ServerOptions.PORT_MAX);
        Berth.require(
                command,
                partitions >= 1 && partitions <= PARTITIONS_MAX,
                "--partitions must be from 1 to " + PARTITIONS_MAX);
    }
}
