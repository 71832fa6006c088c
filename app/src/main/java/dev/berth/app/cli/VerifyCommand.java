package dev.berth.app.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.archive.Archive;
import dev.berth.ledger.archive.Head;
import dev.berth.ledger.archive.Verifier;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;
import tools.jackson.databind.JsonNode;

@Command(
        name = "verify",
        description =
                "Replay the log from its first event, check its hash chain and the ledger's rules, and compare with live state.")
final class VerifyCommand implements Callable<Integer> {
    private static final Pattern HEAD = Pattern.compile("(?:(.+)/)?(\\d{1,18}):(\\p{XDigit}{64})");

    @Spec
    CommandSpec command;

    @Mixin
    ApiOptions server;

    @Option(
            names = "--expect",
            paramLabel = "[CLUSTER/]SEQ:HASH",
            description = "A head that an earlier run printed. May be repeated.")
    List<String> expected = new ArrayList<>();

    @Parameters(
            paramLabel = "FILE",
            arity = "0..*",
            description = "Verify these exports, oldest first, in place of a server.")
    List<Path> files = new ArrayList<>();

    @Override
    public Integer call() {
        List<Verifier.Expectation> expectations =
                new ArrayList<>(expected.stream().map(this::parse).toList());
        ApiClient api = files.isEmpty() ? server.client() : null;
        if (api != null) {
            api.list("heads", Map.of())
                    .path("items")
                    .forEach(item -> expectations.add(new Verifier.Expectation(
                            headOf(item), item.path("state").asString())));
        }
        Verifier verifier = new Verifier(expectations);
        files.forEach(file -> Archive.read(file, verifier));
        if (api != null) {
            api.stream("export", Map.of(), body -> Archive.read("the server's log", body, verifier));
        }
        PrintWriter out = command.commandLine().getOut();
        verifier.clusters()
                .forEach(cluster -> out.println(Output.printable(cluster.head().toString())));
        verifier.faults().forEach(fault -> out.println("FAULT " + Output.printable(fault)));
        if (verifier.faults().isEmpty()) {
            out.printf(
                    "%,d events are sound%s.%n",
                    verifier.clusters().stream()
                            .mapToLong(cluster -> cluster.head().sequence())
                            .sum(),
                    api == null ? "" : ", and lead to the live state");
        }
        return verifier.faults().isEmpty() ? 0 : 1;
    }

    static Head headOf(JsonNode item) {
        return new Head(
                item.path("cluster").asString(),
                item.path("sequence").asLong(),
                item.path("hash").asString());
    }

    private Verifier.Expectation parse(String text) {
        Matcher head = HEAD.matcher(text.strip());
        Berth.require(
                command,
                head.matches(),
                "--expect must be a head as `berth verify` prints it: CLUSTER/SEQ:HASH, with 64 hex digits");
        return new Verifier.Expectation(
                new Head(
                        requireNonNullElse(head.group(1), ""),
                        Long.parseLong(head.group(2)),
                        head.group(3).toLowerCase(Locale.ROOT)),
                null);
    }
}
