package dev.berth.app.cli;

import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "uncordon", description = "Lift the cordon of one device. Its other faults stay.")
final class UncordonCommand implements Callable<Integer> {
    @Mixin
    CordonOptions options;

    @Override
    public Integer call() throws InterruptedException {
        options.set(null);
        return 0;
    }
}
