package dev.berth.app.cli;

import static java.util.Objects.requireNonNull;

import dev.berth.app.Failure;
import dev.berth.kube.client.InformerMirror;
import dev.berth.kube.client.Kubeconfig;
import dev.berth.kube.client.Preflight;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** Which cluster a command works on. */
final class ClusterOptions {
    private static final Duration FIRST_LIST = Duration.ofMinutes(2);

    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--kubeconfig",
            paramLabel = "F",
            description = "Default: as kubectl, or the pod's own account in a cluster.")
    @Nullable
    Path kubeconfig;

    @Option(names = "--context", paramLabel = "C", description = "Default: the kubeconfig's current context.")
    @Nullable
    String context;

    Config config() {
        try {
            return Kubeconfig.load(kubeconfig, context);
        } catch (IllegalArgumentException e) {
            throw new ParameterException(command.commandLine(), requireNonNull(e.getMessage()));
        }
    }

    /** A mirror that has listed the cluster. */
    static InformerMirror mirror(KubernetesClient client) throws InterruptedException {
        Preflight.check(client, null, false);
        InformerMirror mirror = new InformerMirror(client);
        long deadline = System.nanoTime() + FIRST_LIST.toNanos();
        while (!mirror.isLive()) {
            if (System.nanoTime() - deadline > 0) {
                mirror.close();
                throw new Failure("the cluster could not be listed within " + FIRST_LIST.toMinutes() + " minutes");
            }
            Thread.sleep(20);
        }
        return mirror;
    }
}
