package dev.berth.app.cli;

import static java.util.Objects.requireNonNull;

import dev.berth.app.DataFolder;
import dev.berth.app.Storage;
import dev.berth.ledger.archive.Import;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "import", description = "Restore exports into a ledger that has never run, with every hash unchanged.")
final class ImportCommand implements Callable<Integer> {
    @Parameters(paramLabel = "FILE", arity = "1..*", description = "A whole export, then its increments in order.")
    List<Path> files;

    @Mixin
    StorageOptions options;

    @Override
    public Integer call() throws Exception {
        Storage storage = options.storage();
        Import verified = new Import(files);
        Deque<AutoCloseable> brokers = new ArrayDeque<>();
        try (DataFolder folder = storage.connection() == null ? DataFolder.open(options.dataDir()) : null) {
            try {
                verified.into(storage.open(true, () -> requireNonNull(folder), brokers::push))
                        .forEach(head ->
                                options.command.commandLine().getOut().println(Output.printable(head.toString())));
            } finally {
                for (AutoCloseable broker : brokers) {
                    broker.close();
                }
            }
        }
        return 0;
    }
}
