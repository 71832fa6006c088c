package dev.berth.app.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import tools.jackson.databind.json.JsonMapper;

/** Alibaba's lingjun topology, and InfiniteHBD's log of faults. */
final class NetworkTrace {
    static final List<String> TIERS = List.of("ASW", "PSW", "DSW");

    /** With its switches from the leaf up, each named by its path. */
    record Host(String name, List<String> switches) {}

    /** {@code server} numbers the servers in the order of their first faults. */
    record Change(double day, int server, boolean begins) {}

    private NetworkTrace() {}

    static List<Host> hosts(Path csv) throws IOException {
        List<Host> hosts = new ArrayList<>();
        try (CSVParser rows = CSVFormat.DEFAULT.builder().setHeader().get().parse(Files.newBufferedReader(csv))) {
            for (CSVRecord row : rows) {
                String top = row.get("DSW").toLowerCase(Locale.ROOT);
                String spine = top + "." + row.get("PSW").toLowerCase(Locale.ROOT);
                hosts.add(new Host(
                        "host-" + hosts.size(),
                        List.of(spine + "." + row.get("ASW").toLowerCase(Locale.ROOT), spine, top)));
            }
        }
        return hosts;
    }

    static List<Change> changes(Path json) {
        Map<String, Integer> servers = new HashMap<>();
        return new JsonMapper()
                .readTree(json)
                .valueStream()
                .map(event -> new Change(
                        event.required("event_time").asDouble(),
                        servers.computeIfAbsent(event.required("node_id").asString(), unused -> servers.size()),
                        event.required("event_type").asString().equals("fault_start")))
                .sorted(Comparator.comparingDouble(Change::day))
                .toList();
    }
}
