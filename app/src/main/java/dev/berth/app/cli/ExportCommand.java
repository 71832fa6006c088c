package dev.berth.app.cli;

import dev.berth.app.Failure;
import dev.berth.ledger.archive.Archive;
import dev.berth.ledger.archive.Head;
import dev.berth.ledger.wire.Sha256;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "export", description = "Save the event log as an Avro container file.")
final class ExportCommand implements Callable<Integer> {
    @Spec
    CommandSpec command;

    @Mixin
    ApiOptions server;

    @Option(
            names = "--after",
            paramLabel = "FILE",
            description = "Leave out what this earlier export has. Repeat it for each earlier one, oldest first.")
    List<Path> earlier = new ArrayList<>();

    @Parameters(paramLabel = "FILE", description = "It must not exist yet.")
    Path file;

    @Override
    public Integer call() {
        Berth.require(command, !Files.exists(file), file + " exists, and an export never overwrites");
        ApiClient api = server.client();
        Map<String, Head> heads = new TreeMap<>();
        earlier.forEach(each -> Archive.read(each, entry -> heads.put(entry.cluster(), Head.of(entry))));

        Set<Head> outdated = new HashSet<>(heads.values());
        api.list("heads", Map.of()).path("items").forEach(item -> outdated.remove(VerifyCommand.headOf(item)));
        String after = heads.values().stream()
                .map(head -> head.cluster() + "/" + head.sequence())
                .collect(Collectors.joining("\n"));
        try {
            Path draft = Files.createTempFile(file.toAbsolutePath().getParent(), ".berth-export-", "");
            try {
                try (OutputStream out = Files.newOutputStream(draft)) {
                    api.stream("export", Map.of("after", after), body -> body.transferTo(out));
                }
                checkWhole(draft, heads, outdated);
                try (FileChannel written = FileChannel.open(draft, StandardOpenOption.WRITE)) {
                    written.force(true);
                }
                Files.move(draft, file);
            } finally {
                Files.deleteIfExists(draft);
            }
        } catch (IOException e) {
            throw new Failure("cannot write " + file + ": " + e, e);
        }
        heads.values().forEach(head -> command.commandLine().getOut().println(Output.printable(head.toString())));
        return 0;
    }

    /** Moves the heads on. One that is not the server's own must be among those that move. */
    private static void checkWhole(Path draft, Map<String, Head> heads, Set<Head> outdated) {
        Archive.read(draft, entry -> {
            Head last = heads.put(entry.cluster(), Head.of(entry));
            if (!Sha256.hex(entry.batch().getPreviousHash()).equals(last == null ? "" : last.hash())) {
                throw new Failure("the log of " + entry.cluster() + " does not go on from "
                        + (last == null ? "its first event" : last) + ". Are the --after files of this ledger?");
            }
        });
        for (Head head : outdated) {
            if (head.equals(heads.get(head.cluster()))) {
                throw new Failure(
                        "the server's log does not pass through " + head + ". Are the --after files of this ledger?");
            }
        }
    }
}
