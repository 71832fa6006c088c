package dev.berth.app.cli;

import java.io.IOException;
import java.io.PrintWriter;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import tools.jackson.databind.JsonNode;

/** What the commands that show a list share: where to ask, the common filters, and how to print. */
final class ListOptions {
    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Mixin
    ApiOptions server;

    @Option(names = "--cluster", paramLabel = "NAME", description = "Only this cluster.")
    @Nullable
    String cluster;

    @Option(names = "--node", paramLabel = "NAME", description = "Only this node.")
    @Nullable
    String node;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            defaultValue = "table",
            description = "table, json or csv (default: table).")
    Output.Format format;

    /** A filter whose value is null is left out. */
    JsonNode fetch(String list, Map<String, @Nullable String> filters) {
        Map<String, @Nullable String> query = new HashMap<>(filters);
        query.put("cluster", cluster);
        query.put("node", node);
        return server.client().list(list, query);
    }

    void show(String list, Map<String, @Nullable String> filters, Output output) throws IOException {
        JsonNode answer = fetch(list, filters);
        if (answer.path("items").isEmpty() && format == Output.Format.TABLE) {
            command.commandLine().getErr().println("No " + list + " found.");
        } else {
            print(answer, output);
        }
    }

    void print(JsonNode answer, Output output) throws IOException {
        PrintWriter out = Output.standard();
        output.print(answer, format, out);
        out.flush();
    }
}
