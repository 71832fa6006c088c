package dev.berth.app.cli;

import dev.berth.app.Failure;
import dev.berth.kube.Remit;
import dev.berth.kube.client.Clients;
import dev.berth.kube.client.ClusterException;
import dev.berth.kube.client.HttpApiServer;
import dev.berth.kube.client.InformerMirror;
import dev.berth.kube.client.LeaseLeadership;
import dev.berth.kube.client.Preflight;
import dev.berth.scheduler.bind.Handback;
import dev.berth.scheduler.webhook.WebhookConfiguration;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "handback", description = "Leave the cluster ready for HAMi's scheduler again. Stop Berth first.")
final class HandbackCommand implements Callable<Integer> {
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    @Option(names = "--dry-run", description = "Say what would be done, and do nothing.")
    boolean dryRun;

    @Mixin
    ClusterOptions kube;

    @Mixin
    RemitOptions remitOptions;

    @Override
    public Integer call() throws InterruptedException {
        remitOptions.validate();
        PrintWriter out = kube.command.commandLine().getOut();
        try (KubernetesClient client = Clients.connect(kube.config())) {
            Preflight.check(client, dryRun ? null : remitOptions.lease(), !dryRun);
            if (!dryRun && LeaseLeadership.isBeingRenewed(client, remitOptions.lease(), out::println)) {
                throw new Failure("Berth is still running, as the Lease " + remitOptions.lease()
                        + " is being renewed. Stop it first");
            }
            // Listed only now, so that it shows the last writes of a Berth that has just stopped.
            try (InformerMirror mirror = ClusterOptions.mirror(client)) {
                Remit remit = remitOptions.load(client, line -> {});
                Handback handback = new Handback(
                        new HttpApiServer(client, remit.name()),
                        mirror,
                        remit,
                        dryRun,
                        line -> out.println(Output.printable(line)));
                List<String> open = handback.run(PATIENCE);
                if (!dryRun && !open.isEmpty()) {
                    throw new Failure("not ready for HAMi's scheduler: " + String.join("; ", open)
                            + ". Run this again once that is over");
                }
                List<String> pods = handback.podsToRecreate();
                out.println(
                        pods.isEmpty()
                                ? "No pending pod names Berth."
                                : "These pending pods name Berth. Recreate them once HAMi's webhook is back:");
                pods.forEach(pod -> out.println("  " + pod));
                checkWebhookIsGone(client, out);
                out.println(dryRun ? "Nothing was changed." : "The cluster is ready for HAMi's scheduler.");
            }
        }
        return 0;
    }

    /** While it is registered, new GPU pods are refused or routed to a Berth that is not there. */
    private void checkWebhookIsGone(KubernetesClient client, PrintWriter out) {
        String remedy = "`kubectl delete mutatingwebhookconfiguration " + WebhookConfiguration.NAME + "`";
        try {
            if (client.admissionRegistration()
                            .v1()
                            .mutatingWebhookConfigurations()
                            .withName(WebhookConfiguration.NAME)
                            .get()
                    == null) {
                return;
            }
        } catch (KubernetesClientException e) {
            throw new Failure(
                    "cannot tell whether Berth's webhook is still registered: " + ClusterException.describe(e)
                            + ". If it is, run " + remedy,
                    e);
        }
        String message = "Berth's webhook is still registered; remove it with " + remedy;
        if (!dryRun) {
            throw new Failure(message);
        }
        out.println(message);
    }
}
