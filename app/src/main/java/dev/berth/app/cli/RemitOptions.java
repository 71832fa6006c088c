package dev.berth.app.cli;

import dev.berth.kube.Policies;
import dev.berth.kube.Remit;
import dev.berth.kube.client.LeaseName;
import dev.berth.kube.read.Selectors;
import dev.berth.schemas.Selection;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.List;
import java.util.function.Consumer;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** What Berth is in charge of. The commands that work on one installation must be given the same. */
final class RemitOptions {
    static final String DNS_NAME = "[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*";
    private static final String DNS_RULE = " must be up to 63 lower-case letters, digits, '-' and '.'";

    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--scheduler-name",
            paramLabel = "N",
            split = "\\s*,\\s*",
            splitSynopsisLabel = ",",
            defaultValue = "berth",
            description = "Serve the pods with any of these as spec.schedulerName (default: berth).")
    List<String> names;

    @Option(
            names = "--node-selector",
            paramLabel = "SELECTOR",
            defaultValue = "",
            description = "Place pods only on the nodes that this label selector matches.")
    String nodeSelector;

    @Mixin
    HamiOptions hami;

    @Option(
            names = "--lease-namespace",
            paramLabel = "NS",
            defaultValue = "kube-system",
            description = "Where the leader's Lease lives (default: kube-system).")
    String leaseNamespace;

    void validate() {
        Berth.require(
                command,
                !names.isEmpty() && names.stream().allMatch(RemitOptions::isName),
                "--scheduler-name" + DNS_RULE);
        Berth.require(command, isName(leaseNamespace), "--lease-namespace" + DNS_RULE);
        hami.validate();
        nodes();
    }

    LeaseName lease() {
        return LeaseName.forScheduler(leaseNamespace, names.get(0));
    }

    /** Tells the settings in effect, a line at a time. */
    Remit load(KubernetesClient client, Consumer<String> tell) {
        return new Remit(List.copyOf(names), nodes(), hami.load(client, tell), Policies.DEFAULT);
    }

    private Selection nodes() {
        try {
            return Selectors.parse(nodeSelector);
        } catch (IllegalArgumentException e) {
            throw new ParameterException(command.commandLine(), "--node-selector: " + e.getMessage());
        }
    }

    private static boolean isName(String name) {
        return name.length() <= 63 && name.matches(DNS_NAME);
    }
}
