package dev.berth.app.cli;

import dev.berth.core.Limits;
import dev.berth.kube.Policies;
import dev.berth.kube.health.FaultConditions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** How {@code berth run} treats health, topology and pods that are in each other's way. */
final class PolicyOptions {
    private static final String LABEL_KEY = "(" + RemitOptions.DNS_NAME + "/)?[A-Za-z0-9]([-\\w.]*[A-Za-z0-9])?";

    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--topology-labels",
            paramLabel = "KEY",
            split = "\\s*,\\s*",
            splitSynopsisLabel = ",",
            description = "Node labels that name switches, from the leaf up. Used while there is no HyperNode.")
    List<String> topologyLabels = new ArrayList<>();

    @Option(
            names = "--fault-conditions",
            paramLabel = "TYPE[=STATUS]",
            split = "\\s*,\\s*",
            splitSynopsisLabel = ",",
            defaultValue = FaultConditions.BUILT_IN,
            description = "Node conditions that keep GPU pods away. \"default\" stands for the built-in table.")
    List<String> faultConditions;

    @Option(
            names = "--network-costs",
            paramLabel = "NAME/WEIGHTS",
            defaultValue = Policies.NETWORK_COSTS,
            description = "Diktyo's NetworkTopology, and its weights (default: ${DEFAULT-VALUE}).")
    String networkCosts;

    @Option(names = "--no-preemption", description = "Evict nobody, whatever the priorities.")
    boolean noPreemption;

    @Option(
            names = "--save-room-after",
            paramLabel = "SECONDS",
            defaultValue = "" + Policies.PATIENCE_SECONDS,
            description =
                    "How long a job of several GPUs waits before room is saved for it, or 0 for never (default: ${DEFAULT-VALUE}).")
    int patienceSeconds;

    Policies policies() {
        Berth.require(
                command,
                topologyLabels.size() <= Limits.SWITCH_DEPTH
                        && Set.copyOf(topologyLabels).size() == topologyLabels.size()
                        && topologyLabels.stream().allMatch(key -> key.length() <= 317 && key.matches(LABEL_KEY)),
                "--topology-labels must be up to " + Limits.SWITCH_DEPTH
                        + " different label keys, such as example.com/rack,example.com/row");
        Berth.require(
                command,
                networkCosts.matches("[^/]+/.+"),
                "--network-costs must be NAME/WEIGHTS, such as " + Policies.NETWORK_COSTS);
        Berth.require(command, patienceSeconds >= 0, "--save-room-after must not be negative");
        try {
            return new Policies(
                    List.copyOf(topologyLabels),
                    FaultConditions.parse(faultConditions),
                    networkCosts,
                    !noPreemption,
                    Duration.ofSeconds(patienceSeconds));
        } catch (IllegalArgumentException e) {
            throw new ParameterException(command.commandLine(), "--fault-conditions: " + e.getMessage());
        }
    }
}
