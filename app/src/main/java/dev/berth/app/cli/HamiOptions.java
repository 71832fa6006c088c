package dev.berth.app.cli;

import dev.berth.core.Selections;
import dev.berth.kube.Policies;
import dev.berth.kube.Remit;
import dev.berth.kube.client.HamiConfigMap;
import dev.berth.kube.hami.HamiSettings;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Where HAMi's settings come from. */
final class HamiOptions {
    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--hami-config",
            paramLabel = "NS/NAME",
            description = "HAMi's device ConfigMap, or none (default: the one named hami-scheduler-device).")
    @Nullable
    String configMap;

    void validate() {
        Berth.require(
                command,
                configMap == null
                        || configMap.equals(HamiConfigMap.NONE)
                        || configMap.matches(RemitOptions.DNS_NAME + "/" + RemitOptions.DNS_NAME),
                "--hami-config must be NAMESPACE/NAME, or none");
    }

    /** For a command that looks at every node, and places nothing. */
    Remit wholeCluster(KubernetesClient client) {
        return new Remit(Remit.DEFAULT.schedulerNames(), Selections.ALL, load(client, line -> {}), Policies.DEFAULT);
    }

    /** Tells the settings in effect, a line at a time. */
    HamiSettings load(KubernetesClient client, Consumer<String> tell) {
        HamiConfigMap.Found found = HamiConfigMap.load(client, configMap);
        tell.accept("Settings from " + found.source());
        found.settings().describe().forEach(line -> tell.accept("  " + line));
        return found.settings();
    }
}
