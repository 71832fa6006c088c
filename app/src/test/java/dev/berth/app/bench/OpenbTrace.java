package dev.berth.app.bench;

import dev.berth.kube.Unreadable;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** The node and pod lists of Alibaba's openb trace, as Kubernetes objects. */
final class OpenbTrace {
    /** The trace gives shares as fractions, so a card's size changes nothing but the numbers in annotations. */
    private static final int CARD_MIB = 32000;

    /** The line that names a column of both lists, and the first separator in it. A title may stand above. */
    private static final Pattern HEADER = Pattern.compile("(?im)^\\uFEFF?((?=.*cpu_milli)[^,;\\t\\r\\n]*([,;\\t]))");

    private OpenbTrace() {}

    static List<Node> nodes(Path file) throws IOException {
        return rows(
                file,
                row -> new MockNode(name(row, "sn"), Plugin.HAMI_2_10)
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
            return new MockPod("default", name(row, "name")).container(limits).build();
        });
    }

    private static int number(CSVRecord row, String column) {
        try {
            return new BigDecimal(row.get(column)).intValueExact();
        } catch (NumberFormatException | ArithmeticException e) {
            throw new IllegalArgumentException(
                    column + " is " + Unreadable.quote(row.get(column)) + ", not a whole number", e);
        }
    }

    private static String name(CSVRecord row, String column) {
        if (!row.get(column).matches("[a-z0-9][-.a-z0-9]*")) {
            throw new IllegalArgumentException(Unreadable.quote(row.get(column)) + " cannot name a Kubernetes object");
        }
        return row.get(column);
    }

    private static <T> List<T> rows(Path file, Function<CSVRecord, T> convert) throws IOException {
        String text = Files.readString(file);
        Matcher header = HEADER.matcher(text);
        if (!header.find()) {
            throw new IllegalArgumentException(file + " has no header with the column cpu_milli");
        }
        long linesAbove = text.substring(0, header.start()).lines().count();
        CSVFormat format = CSVFormat.DEFAULT
                .builder()
                .setDelimiter(header.group(2))
                .setHeader()
                .setAllowMissingColumnNames(true)
                .setIgnoreHeaderCase(true)
                .setTrim(true)
                .get();
        List<T> objects = new ArrayList<>();
        try (CSVParser parser = CSVParser.parse(text.substring(header.start(1)), format)) {
            for (CSVRecord row : parser) {
                try {
                    if (row.stream().anyMatch(cell -> !cell.isEmpty())) {
                        objects.add(convert.apply(row));
                    }
                } catch (IllegalArgumentException e) {
                    throw new IllegalArgumentException(
                            file + ", line " + (linesAbove + parser.getCurrentLineNumber()) + ": " + e.getMessage(), e);
                }
            }
        }
        if (objects.isEmpty()) {
            throw new IllegalArgumentException(file + " has no rows");
        }
        return objects;
    }
}
