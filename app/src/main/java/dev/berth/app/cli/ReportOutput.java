package dev.berth.app.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.app.check.Report;
import dev.berth.app.check.Result;
import dev.berth.app.cli.Output.Column;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import javax.xml.stream.XMLOutputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamWriter;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The forms in which {@code berth check} prints its report. */
enum ReportOutput {
    TABLE,
    JSON,
    JUNIT;

    private static final Output ROWS = new Output(
            List.of(
                    Column.of("STATUS", "status"),
                    Column.of("CHECK", "check"),
                    Column.of("SUBJECT", "subject"),
                    Column.of("DETAIL", "detail")),
            List.of(),
            List::of);

    void print(Report report, PrintWriter out) throws IOException, XMLStreamException {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("passed", report.findings() == 0);
        fields.put("findings", report.findings());
        if (report.nodes() != null) {
            fields.put("gpus", report.gpus());
            fields.put("nodes", report.nodes());
        }
        fields.put("items", report.results());
        JsonNode tree = new JsonMapper().valueToTree(fields);
        switch (this) {
            case JSON -> ROWS.print(tree, Output.Format.JSON, out);
            case JUNIT -> printJUnit(report, out);
            case TABLE -> {
                ROWS.print(tree, Output.Format.TABLE, out);
                printFixes(report, out);
                out.printf("%n%s%n", report.summary());
            }
        }
        out.flush();
    }

    /** A fix that serves a thousand nodes is said once. */
    private static void printFixes(Report report, PrintWriter out) {
        report.results().stream()
                .filter(Result::isFinding)
                .collect(Collectors.groupingBy(
                        result -> requireNonNull(result.fix()), LinkedHashMap::new, Collectors.toList()))
                .forEach((fix, findings) -> out.printf(
                        "%nFix for %s%s:%n  %s%n",
                        Output.printable(name(findings.get(0))),
                        findings.size() == 1 ? "" : " and " + (findings.size() - 1) + " more",
                        Output.printable(fix)));
    }

    private static void printJUnit(Report report, PrintWriter out) throws XMLStreamException {
        XMLStreamWriter xml = XMLOutputFactory.newDefaultFactory().createXMLStreamWriter(out);
        xml.writeStartDocument("UTF-8", "1.0");
        xml.writeCharacters("\n");
        xml.writeStartElement("testsuite");
        xml.writeAttribute("name", "berth check");
        xml.writeAttribute("tests", Integer.toString(report.results().size()));
        xml.writeAttribute("failures", Long.toString(report.findings()));
        xml.writeAttribute("errors", "0");
        for (Result result : report.results()) {
            xml.writeCharacters("\n  ");
            xml.writeStartElement("testcase");
            xml.writeAttribute("classname", "berth." + result.check());
            xml.writeAttribute("name", Output.printable(name(result)));
            xml.writeStartElement(result.isFinding() ? "failure" : "system-out");
            if (result.isFinding()) {
                xml.writeAttribute("message", Output.printable(result.detail()));
            }
            xml.writeCharacters(Output.printable(requireNonNullElse(result.fix(), result.detail())));
            xml.writeEndElement();
            xml.writeEndElement();
        }
        xml.writeCharacters("\n  ");
        xml.writeStartElement("system-out");
        xml.writeCharacters(report.summary());
        xml.writeEndElement();
        xml.writeCharacters("\n");
        xml.writeEndDocument();
        xml.flush();
        out.println();
    }

    private static String name(Result result) {
        return (result.check() + " " + result.subject()).strip();
    }
}
