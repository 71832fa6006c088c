package dev.berth.kube.client;

import io.fabric8.kubernetes.client.Config;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Finds the cluster by kubectl's rules, or from inside it. */
public final class Kubeconfig {
    private Kubeconfig() {}

    /** Throws {@link IllegalArgumentException} with a message for the user if there is no such cluster. */
    public static Config load(@Nullable Path file, @Nullable String context) {
        String source = file == null ? "the kubeconfig" : "the kubeconfig " + file;
        if (file != null && !Files.isRegularFile(file)) {
            throw new IllegalArgumentException(source + " is not a file");
        }
        Config config;
        try {
            config = file == null ? Config.autoConfigure(context) : Config.fromKubeconfig(context, file.toFile());
        } catch (RuntimeException e) {
            // A parser's message quotes the text around the fault, which may be a credential.
            throw new IllegalArgumentException(source + " cannot be read as one; `kubectl config view` shows why", e);
        }
        String found = contextName(config);
        // fabric8 takes the current context in place of one that it cannot find, which would be another cluster.
        if (context != null && !context.equals(found)) {
            throw new IllegalArgumentException(source + " has no context named \"" + context + "\"");
        }
        if (found == null && file != null) {
            throw new IllegalArgumentException(source + " has no current context; name one with --context");
        }
        if (found == null && System.getenv("KUBERNETES_SERVICE_HOST") == null) {
            throw new IllegalArgumentException(
                    "no cluster is configured: give --kubeconfig, set KUBECONFIG, or try `berth demo`");
        }
        return config;
    }

    /** Null in a cluster. */
    public static @Nullable String contextName(Config config) {
        return config.getCurrentContext() == null
                ? null
                : config.getCurrentContext().getName();
    }
}
