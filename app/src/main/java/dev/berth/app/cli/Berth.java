package dev.berth.app.cli;

import static java.util.Objects.requireNonNull;

import dev.berth.app.Failure;
import dev.berth.app.Lifetime;
import dev.berth.kube.ApiException;
import dev.berth.kube.client.ClusterException;
import dev.berth.ledger.LedgerException;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;

/** The entry point. Exits with 0 for success, 1 when the work cannot be done, and 2 for bad usage or input. */
@Command(
        name = "berth",
        description = "A GPU allocation ledger and scheduler for Kubernetes.",
        footer = "%nEvery option has a variable: BERTH_DATA_DIR for --data-dir, and so on.",
        usageHelpAutoWidth = true,
        sortOptions = false,
        scope = ScopeType.INHERIT,
        subcommands = {
            DemoCommand.class,
            RunCommand.class,
            DevicesCommand.class,
            AllocationsCommand.class,
            WhyCommand.class,
            FaultsCommand.class,
            SwitchesCommand.class,
            CordonCommand.class,
            UncordonCommand.class,
            CheckCommand.class,
            VerifyCommand.class,
            ExportCommand.class,
            ImportCommand.class,
            SchemasCommand.class,
            MockCommand.class,
            WebhookConfigCommand.class,
            HandbackCommand.class
        })
public final class Berth {
    private static final Duration STOP_WITHIN = Duration.ofSeconds(28); // Kubernetes kills after 30.

    @CommandLine.Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    private final CompletableFuture<Integer> exitStatus = new CompletableFuture<>();

    public static void main(String[] args) {
        Berth berth = new Berth();
        CommandLine line = new CommandLine(berth)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExpandAtFiles(false)
                .setDefaultValueProvider(Berth::fromEnvironment)
                .setParameterExceptionHandler((e, unused) -> reportUsage(e))
                .setExecutionExceptionHandler((e, failed, unused) -> reportFailure(e, failed));
        int status = 1;
        try {
            status = line.execute(args);
        } catch (Error e) {
            e.printStackTrace(line.getErr()); // Kafka's threads would keep a broken process alive.
            line.getErr().flush();
        }
        berth.exitStatus.complete(status);
        System.exit(status);
    }

    /** A lifetime that SIGTERM and Ctrl-C end. The process then exits with the command's status, not the signal's. */
    Lifetime untilSignal() {
        Lifetime lifetime = new Lifetime();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            lifetime.stop();
            Runtime.getRuntime()
                    .halt(exitStatus
                            .completeOnTimeout(1, STOP_WITHIN.toSeconds(), TimeUnit.SECONDS)
                            .join());
        }));
        return lifetime;
    }

    private static @Nullable String fromEnvironment(ArgSpec argument) {
        if (!(argument instanceof OptionSpec option) || option.usageHelp()) {
            return null;
        }
        String value = System.getenv(
                "BERTH_" + option.longestName().substring(2).replace('-', '_').toUpperCase(Locale.ROOT));
        return value == null || value.isEmpty() ? null : value;
    }

    /** Ends a command with the status of bad usage unless the condition holds. */
    static void require(CommandLine.Model.CommandSpec command, boolean condition, String message) {
        if (!condition) {
            throw new ParameterException(command.commandLine(), message);
        }
    }

    /** As {@code namespace/name}. Without a namespace, it is in default. */
    static String namespaced(CommandLine.Model.CommandSpec command, String kind, String name) {
        require(command, name.matches("([^/]+/)?[^/]+"), "name the " + kind + " as NAMESPACE/NAME");
        return name.contains("/") ? name : "default/" + name;
    }

    private static int reportUsage(ParameterException e) {
        CommandLine command = e.getCommandLine();
        command.getErr().println("berth: " + e.getMessage());
        CommandLine.UnmatchedArgumentException.printSuggestions(e, command.getErr());
        command.getErr().println("See `" + command.getCommandSpec().qualifiedName() + " --help`.");
        return CommandLine.ExitCode.USAGE;
    }

    private static int reportFailure(Exception e, CommandLine command) throws Exception {
        if (!(e instanceof Failure
                || e instanceof ApiException
                || e instanceof LedgerException
                || e instanceof ClusterException)) {
            throw e;
        }
        command.getErr().println("berth: " + Output.printable(requireNonNull(e.getMessage())));
        return CommandLine.ExitCode.SOFTWARE;
    }
}
