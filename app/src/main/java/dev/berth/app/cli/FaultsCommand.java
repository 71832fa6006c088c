package dev.berth.app.cli;

import dev.berth.app.cli.Output.Column;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "faults",
        description = "List the faults of devices, nodes and switches, and the running pods that each touches.")
final class FaultsCommand implements Callable<Integer> {
    private static final Output OUTPUT = new Output(
            List.of(
                    Column.of("CLUSTER", "cluster"),
                    Column.of("SUBJECT", "subject"),
                    Column.of("NAME", "name"),
                    Column.of("NODE", "node"),
                    Column.of("SOURCE", "source"),
                    Column.of("REASON", "reason"),
                    Column.of("PODS", "pods")),
            List.of("cluster", "subject", "name", "node", "source", "reason", "pods"),
            List::of);

    @Mixin
    ListOptions options;

    @Override
    public Integer call() throws IOException {
        options.show("faults", Map.of(), OUTPUT);
        return 0;
    }
}
