package dev.berth.app.cli;

import dev.berth.ledger.Kafka;
import dev.berth.ledger.wire.Codecs;
import java.io.PrintWriter;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import tools.jackson.databind.json.JsonMapper;

@Command(
        name = "schemas",
        description = "Print this version's schemas as JSON, by subject, to register them in advance.")
final class SchemasCommand implements Callable<Integer> {
    @Option(
            names = "--topic-prefix",
            paramLabel = "P",
            defaultValue = Kafka.PREFIX,
            description = "As for `berth run` (default: ${DEFAULT-VALUE}).")
    String prefix;

    @Override
    public Integer call() {
        Kafka names = new Kafka(Map.of(), prefix);
        Map<String, Object> bodies = new TreeMap<>();
        Codecs.SCHEMAS.forEach(
                (topic, schema) -> bodies.put(names.subject(topic), Map.of("schema", schema.toString())));
        PrintWriter out = Output.standard();
        out.println(new JsonMapper().writerWithDefaultPrettyPrinter().writeValueAsString(bodies));
        out.flush();
        return 0;
    }
}
