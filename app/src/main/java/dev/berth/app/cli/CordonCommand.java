package dev.berth.app.cli;

import dev.berth.kube.health.Cordons;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "cordon", description = "Keep new pods off one device.")
final class CordonCommand implements Callable<Integer> {
    @Option(names = "--reason", paramLabel = "TEXT", required = true, description = "Why. The ledger keeps it.")
    String reason;

    @Mixin
    CordonOptions options;

    @Override
    public Integer call() throws InterruptedException {
        Berth.require(
                options.kube.command,
                !reason.isBlank() && reason.length() <= Cordons.REASON_MAX,
                "--reason must have 1 to " + Cordons.REASON_MAX + " characters");
        options.set(reason);
        return 0;
    }
}
