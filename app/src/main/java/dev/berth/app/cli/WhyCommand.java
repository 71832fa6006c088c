package dev.berth.app.cli;

import dev.berth.app.cli.Output.Column;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;

@Command(name = "why", description = "Say why a pod waits: the cause on every node, and the nearest miss.")
final class WhyCommand implements Callable<Integer> {
    private static final Output OUTPUT = new Output(
            List.of(
                    Column.of("NODE", "node"),
                    Column.of("WANTED", "wanted"),
                    Column.of("AVAILABLE", "available"),
                    Column.of("CAUSE", "detail")),
            List.of("node", "cause", "detail", "wanted", "available"),
            List::of);

    @Parameters(paramLabel = "NS/POD", description = "The pod. Without a namespace, it is looked for in default.")
    String pod;

    @Mixin
    ListOptions options;

    @Override
    public Integer call() throws IOException {
        String[] name = Berth.namespaced(options.command, "pod", pod).split("/", 2);
        JsonNode answer = options.fetch("why", Map.of("namespace", name[0], "pod", name[1]));
        if (options.format == Output.Format.TABLE) {
            PrintWriter out = options.command.commandLine().getOut();
            out.println(Output.printable(Output.text(answer.path("message"))));
            JsonNode nearest = answer.path("nearestMiss");
            if (!nearest.isObject()) {
                return 0;
            }
            String numbers = nearest.path("wanted").isNumber()
                    ? " (wanted " + nearest.path("wanted") + ", available " + nearest.path("available") + ")"
                    : "";
            out.printf(
                    "Nearest miss: %s, %s%s%n%n",
                    Output.text(nearest.path("node")), Output.printable(Output.text(nearest.path("detail"))), numbers);
        }
        options.print(answer, OUTPUT);
        return 0;
    }
}
