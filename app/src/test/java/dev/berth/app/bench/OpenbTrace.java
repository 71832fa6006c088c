package dev.berth.app.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** The node and pod lists of Alibaba's openb trace, as Kubernetes objects. */
final class OpenbTrace {
    /** The trace gives shares as fractions, so a card's size changes nothing but the numbers in annotations. */
    private static final int CARD_MIB = 32000;

    private OpenbTrace() {}

    static List<Node> nodes(Path file) throws IOException {
        return rows(
                file,
                row -> new MockNode(row.get("sn"), Plugin.HAMI_2_10)
                        .cards(number(row, "gpu"), CARD_MIB)
                        .model(row.get("model"))
                        .resource("cpu", number(row, "cpu_milli") + "m")
                        .resource("memory", number(row, "memory_mib") + "Mi")
                        .build());
    }

    static List<Pod> pods(Path file) throws IOException {
        return rows(file, row -> {
            if (row.isSet("gpu_spec") && !row.get("gpu_spec").isEmpty()) {
                throw new IllegalArgumentException(
                        "gpu_spec limits a pod to some models, which Berth does not support yet");
            }
            Map<String, Object> limits = new HashMap<>(
                    Map.of("cpu", number(row, "cpu_milli") + "m", "memory", number(row, "memory_mib") + "Mi"));
            if (number(row, "num_gpu") > 0) {
                int percent = number(row, "gpu_milli") / 10;
                limits.putAll(Map.of(
                        "nvidia.com/gpu",
                        number(row, "num_gpu"),
                        "nvidia.com/gpumem-percentage",
                        percent,
                        "nvidia.com/gpucores",
                        percent));
            }
            return new MockPod("default", row.get("name")).container(limits).build();
        });
    }

    private static int number(CSVRecord row, String column) {
        return Integer.parseInt(row.get(column));
    }

    private static <T> List<T> rows(Path file, Function<CSVRecord, T> convert) throws IOException {
        CSVFormat format = CSVFormat.DEFAULT
                .builder()
                .setHeader()
                .setIgnoreHeaderCase(true)
                .setTrim(true)
                .get();
        List<T> objects = new ArrayList<>();
        try (InputStream in = org.apache.commons.io.input.BOMInputStream.builder()
                        .setPath(file)
                        .get();
                CSVParser parser = CSVParser.parse(in, UTF_8, format)) {
            for (CSVRecord row : parser) {
                try {
                    if (row.stream().anyMatch(cell -> !cell.isEmpty())) {
                        objects.add(convert.apply(row));
                    }
                } catch (IllegalArgumentException e) {
                    throw new IllegalArgumentException(
                            file + ", line " + parser.getCurrentLineNumber() + ": " + e.getMessage(), e);
                }
            }
        }
        return objects;
    }
}
