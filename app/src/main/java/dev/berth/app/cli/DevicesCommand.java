package dev.berth.app.cli;

import dev.berth.app.cli.Output.Column;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "devices", description = "List the GPUs in the ledger, with their health and what is held of them.")
final class DevicesCommand implements Callable<Integer> {
    static final Output OUTPUT = new Output(
            List.of(
                    Column.of("CLUSTER", "cluster"),
                    Column.of("NODE", "node"),
                    new Column(
                            "DEVICE",
                            item -> item.path("identified").asBoolean() ? Output.text(item.path("id")) : "(counted)"),
                    Column.of("MODEL", "model"),
                    fraction("MEMORY(MiB)", "memoryUsedMiB", "memoryMiB"),
                    fraction("CORES", "coresUsed", "cores"),
                    fraction("SLOTS", "slotsUsed", "slots"),
                    new Column(
                            "STATUS",
                            item -> item.path("reasons").isEmpty() ? "ok" : Output.text(item.path("reasons")))),
            List.of(
                    "cluster",
                    "node",
                    "id",
                    "model",
                    "identified",
                    "healthy",
                    "reasons",
                    "conflict",
                    "memoryMiB",
                    "memoryUsedMiB",
                    "cores",
                    "coresUsed",
                    "slots",
                    "slotsUsed",
                    "dra"),
            List::of);

    @Mixin
    ListOptions options;

    @Override
    public Integer call() throws IOException {
        options.show("devices", Map.of(), OUTPUT);
        return 0;
    }

    private static Column fraction(String heading, String used, String total) {
        return new Column(
                heading,
                item -> item.path(used).asLong() + "/"
                        + (item.path(total).asLong() == 0
                                ? "-"
                                : item.path(total).asLong()));
    }
}
