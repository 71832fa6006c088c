package dev.berth.app.cli;

import dev.berth.app.cli.Output.Column;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

@Command(name = "allocations", description = "List the pods that hold GPUs, and what they hold.")
final class AllocationsCommand implements Callable<Integer> {
    static final Output OUTPUT = new Output(
            List.of(
                    Column.of("CLUSTER", "cluster"),
                    Column.of("NAMESPACE", "namespace"),
                    new Column(
                            "POD",
                            item -> item.path("pod").isNull()
                                    ? "(claim " + Output.text(item.path("claims")) + ")"
                                    : Output.text(item.path("pod"))),
                    Column.of("NODE", "node"),
                    new Column("STATE", item -> item.path("bound").asBoolean() ? "bound" : "reserved"),
                    new Column("SINCE", item -> Output.text(item.path("since")).replaceFirst("\\.\\d+", "")),
                    total("MEMORY(MiB)", "memoryMiB"),
                    total("CORES", "cores"),
                    new Column("DEVICES", AllocationsCommand::devices)),
            List.of(
                    "cluster",
                    "namespace",
                    "pod",
                    "uid",
                    "node",
                    "since",
                    "bound",
                    "identified",
                    "device",
                    "memoryMiB",
                    "cores",
                    "claims"),
            AllocationsCommand::rowPerDevice);

    @Mixin
    ListOptions options;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NS",
            description = "Only this namespace.")
    @Nullable
    String namespace;

    @Option(names = "--device", paramLabel = "ID", description = "Only the pods on this device.")
    @Nullable
    String device;

    @Override
    public Integer call() throws IOException {
        Map<String, @Nullable String> filters = new HashMap<>();
        filters.put("namespace", namespace);
        filters.put("device", device);
        options.show("allocations", filters, OUTPUT);
        return 0;
    }

    private static Column total(String heading, String field) {
        return new Column(
                heading,
                item -> Long.toString(item.path("devices")
                        .valueStream()
                        .mapToLong(share -> share.path(field).asLong())
                        .sum()));
    }

    private static String devices(JsonNode item) {
        JsonNode shares = item.path("devices");
        if (shares.isEmpty()) {
            return "(unknown)";
        }
        return item.path("identified").asBoolean()
                ? shares.valueStream()
                        .map(share -> Output.text(share.path("id")))
                        .collect(Collectors.joining(","))
                : "(" + shares.size() + " counted)";
    }

    private static List<JsonNode> rowPerDevice(JsonNode item) {
        List<JsonNode> rows = new ArrayList<>();
        for (JsonNode share : item.path("devices")) {
            ObjectNode row = JsonNodeFactory.instance
                    .objectNode()
                    .setAll((ObjectNode) item)
                    .setAll((ObjectNode) share);
            rows.add(row.set("device", share.path("id")));
        }
        return rows.isEmpty() ? List.of(item) : rows;
    }
}
