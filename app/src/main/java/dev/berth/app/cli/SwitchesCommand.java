package dev.berth.app.cli;

import dev.berth.app.cli.Output.Column;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import tools.jackson.databind.JsonNode;

@Command(name = "switches", description = "List the switches, with their health. With --node, those above that node.")
final class SwitchesCommand implements Callable<Integer> {
    private static final Output OUTPUT = new Output(
            List.of(
                    Column.of("CLUSTER", "cluster"),
                    Column.of("SWITCH", "name"),
                    Column.of("TIER", "tier"),
                    Column.of("TIER NAME", "tierName"),
                    Column.of("PARENT", "parent"),
                    Column.of("NODES", "nodes"),
                    new Column("STATUS", SwitchesCommand::status)),
            List.of("cluster", "name", "tier", "tierName", "parent", "nodes", "fault", "problem"),
            List::of);

    @Mixin
    ListOptions options;

    @Override
    public Integer call() throws IOException {
        options.show("switches", Map.of(), OUTPUT);
        return 0;
    }

    private static String status(JsonNode item) {
        return Stream.of("fault", "problem")
                .map(field -> Output.text(item.path(field)))
                .filter(text -> !text.isEmpty())
                .reduce((one, other) -> one + "; " + other)
                .orElse("ok");
    }
}
