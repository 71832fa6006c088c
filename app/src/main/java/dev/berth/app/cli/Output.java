package dev.berth.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVPrinter;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Prints a list.
 *
 * @param table columns for people
 * @param csv columns for programs, under the API's field names
 * @param csvRows the rows that an item makes in CSV
 */
record Output(List<Column> table, List<String> csv, Function<JsonNode, List<JsonNode>> csvRows) {
    private static final int GAP = 2;

    /** Control and direction characters, with which a name could redraw a terminal, and those that XML forbids. */
    private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\x{FFFE}\\x{FFFF}]");

    enum Format {
        TABLE,
        JSON,
        CSV
    }

    record Column(String heading, Function<JsonNode, String> cell) {
        static Column of(String heading, String field) {
            return new Column(heading, item -> text(item.path(field)));
        }
    }

    void print(JsonNode answer, Format format, PrintWriter out) throws IOException {
        List<JsonNode> items = answer.path("items").valueStream().toList();
        switch (format) {
            case TABLE -> printTable(items, out);
            case JSON ->
                out.println(new JsonMapper().writerWithDefaultPrettyPrinter().writeValueAsString(answer));
            case CSV -> printCsv(items, out);
        }
    }

    /** Unlike picocli's writer, it is UTF-8 and does not flush at each line. */
    static PrintWriter standard() {
        return new PrintWriter(new BufferedWriter(new OutputStreamWriter(System.out, UTF_8)));
    }

    static String text(JsonNode value) {
        return value.isArray()
                ? value.valueStream().map(Output::text).collect(Collectors.joining("; "))
                : value.asString("");
    }

    static String printable(String text) {
        return UNPRINTABLE.matcher(text).replaceAll("?");
    }

    private void printTable(List<JsonNode> items, PrintWriter out) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(table.stream().map(Column::heading).toList());
        items.forEach(item -> rows.add(table.stream()
                .map(column -> printable(column.cell().apply(item)))
                .toList()));
        int[] widths = IntStream.range(0, table.size())
                .map(column -> rows.stream()
                        .mapToInt(row -> row.get(column).length())
                        .max()
                        .orElse(0))
                .toArray();
        for (List<String> row : rows) {
            StringBuilder line = new StringBuilder();
            for (int column = 0; column < widths.length; column++) {
                line.append(row.get(column))
                        .append(" "
                                .repeat(widths[column] + GAP - row.get(column).length()));
            }
            out.println(line.toString().stripTrailing());
        }
    }

    private void printCsv(List<JsonNode> items, PrintWriter out) throws IOException {
        CSVPrinter printer =
                CSVFormat.DEFAULT.builder().setRecordSeparator('\n').get().print(out);
        printer.printRecord(csv);
        for (JsonNode item : items) {
            for (JsonNode row : csvRows.apply(item)) {
                printer.printRecord(
                        csv.stream().map(field -> inert(text(row.path(field)))).toList());
            }
        }
    }

    /** A spreadsheet would run a cell that begins like a formula. */
    private static String inert(String cell) {
        String text = printable(cell);
        return !text.isBlank() && "=+-@".indexOf(text.stripLeading().charAt(0)) >= 0 ? "'" + text : text;
    }
}
