package dev.berth.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;
import tools.jackson.databind.JsonNode;

/** What the commands that show a list share: where to ask, the common filters, and how to print. */
final class ListOptions {
    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--server",
            paramLabel = "URL",
            defaultValue = "http://127.0.0.1:8470",
            description = "Berth's API (default: http://127.0.0.1:8470).")
    String server;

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
        return new ApiClient(serverUri()).list(list, query);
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
        // Unlike picocli's writer, this does not flush at each line.
        PrintWriter out = new PrintWriter(new BufferedWriter(new OutputStreamWriter(System.out, UTF_8)));
        output.print(answer, format, out);
        out.flush();
    }

    private URI serverUri() {
        String invalid = "--server must be a URL such as http://127.0.0.1:8470, not \"" + server + "\"";
        try {
            URI uri = new URI((server.contains("://") ? server : "http://" + server).replaceFirst("/+$", ""));
            if (uri.getHost() == null
                    || uri.getPort() > 65535
                    || uri.getQuery() != null
                    || !uri.getScheme().matches("(?i)https?")) {
                throw new ParameterException(command.commandLine(), invalid);
            }
            return uri;
        } catch (URISyntaxException e) {
            throw new ParameterException(command.commandLine(), invalid, e);
        }
    }
}
