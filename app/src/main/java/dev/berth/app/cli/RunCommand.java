package dev.berth.app.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.app.DataFolder;
import dev.berth.app.Lifetime;
import dev.berth.app.Pipeline;
import dev.berth.app.Target;
import dev.berth.kube.Leadership;
import dev.berth.kube.Policies;
import dev.berth.kube.Remit;
import dev.berth.kube.client.Clients;
import dev.berth.kube.client.HttpApiServer;
import dev.berth.kube.client.InformerMirror;
import dev.berth.kube.client.Kubeconfig;
import dev.berth.kube.client.LeaseLeadership;
import dev.berth.kube.client.Preflight;
import dev.berth.ledger.ClusterNames;
import dev.berth.ledger.client.ClusterId;
import dev.berth.ledger.client.LedgerClient;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
        name = "run",
        description = "Record a cluster's GPU allocations and schedule its pods, with an embedded Kafka.")
final class RunCommand implements Runnable {
    enum Role {
        BROKER,
        LEDGER,
        INGEST,
        SCHEDULER,
        API,
        WEBHOOK
    }

    @ParentCommand
    Berth berth;

    @Mixin
    ClusterOptions kube;

    @Option(
            names = "--cluster",
            paramLabel = "NAME",
            description = "The cluster's name in the ledger (default: the context's).")
    @Nullable
    String cluster;

    @Option(names = "--observe", description = "Record everything, and write nothing to the cluster.")
    boolean observe;

    @Option(
            names = "--roles",
            paramLabel = "ROLE",
            split = "\\s*,\\s*",
            splitSynopsisLabel = ",",
            defaultValue = "broker,ledger,ingest,scheduler,api",
            description = "Default: broker,ledger,ingest,scheduler,api. Add webhook to them, or run it alone.")
    Set<Role> roles;

    @Mixin
    RemitOptions remitOptions;

    @Mixin
    PolicyOptions policyOptions;

    @Option(
            names = "--data-dir",
            paramLabel = "D",
            description = "Where the ledger is stored (default: ~/.local/share/berth).")
    @Nullable
    Path dataDir;

    @Mixin
    ServerOptions server;

    @Mixin
    WebhookOptions webhook;

    @Override
    public void run() {
        boolean keepsLedger = validate();
        Policies policies = policyOptions.policies();
        Config config = kube.config();
        String name = keepsLedger ? clusterName(config) : "";
        Logger log = LoggerFactory.getLogger(RunCommand.class);
        Lifetime lifetime = berth.untilSignal();
        Path folder = keepsLedger ? requireNonNullElse(dataDir, DataFolder.defaultPath()) : null;
        try (Pipeline pipeline = new Pipeline(server.settings(folder), lifetime)) {
            KubernetesClient client = pipeline.own(Clients.connect(config));
            String uid = keepsLedger ? Preflight.check(client, observe ? null : remitOptions.lease()) : "";
            Remit remit = remitOptions.load(client, log::info).with(policies);
            if (roles.contains(Role.WEBHOOK)) {
                log.info(
                        "The webhook is on port {}, and routes GPU pods to {}",
                        pipeline.own(webhook.start(remit)).port(),
                        remit.name());
            }
            if (keepsLedger) {
                log.info(
                        "Starting on cluster \"{}\" at {}, with the ledger in {}",
                        name,
                        config.getMasterUrl(),
                        pipeline.folder().path());
                LedgerClient ledger = pipeline.start(target(client, new ClusterId(name, uid), remit, pipeline));
                if (pipeline.awaitReady()) {
                    String work = observe
                            ? "Observing, with no writes to the cluster"
                            : "Ready for pods with schedulerName: " + String.join(", ", remit.schedulerNames());
                    log.info(
                            "{}. API: {}  Kafka: {}",
                            work,
                            pipeline.url(),
                            ledger.kafka().bootstrapServers());
                }
            } else {
                pipeline.readyWithoutLedger();
            }
            lifetime.await();
        }
        log.info("Stopped");
    }

    /** Returns whether the roles include a ledger. */
    private boolean validate() {
        server.validate();
        remitOptions.validate();
        boolean keepsLedger = roles.containsAll(EnumSet.range(Role.BROKER, Role.API));
        server.require(
                keepsLedger || roles.equals(Set.of(Role.WEBHOOK)),
                "--roles: only the webhook can run apart from the other roles so far");
        if (roles.contains(Role.WEBHOOK)) {
            server.require(!observe, "--observe changes nothing in the cluster, so it cannot run the webhook");
            webhook.validate();
        }
        return keepsLedger;
    }

    private String clusterName(Config config) {
        String name = cluster == null ? Kubeconfig.contextName(config) : cluster;
        server.require(name != null, "--cluster is required inside a cluster, where no context gives it a name");
        server.require(ClusterNames.isValid(requireNonNull(name)), "--cluster must be " + ClusterNames.RULE);
        return name;
    }

    private Target target(KubernetesClient client, ClusterId id, Remit remit, Pipeline pipeline) {
        Leadership leadership = observe
                ? Leadership.SOLE
                : new LeaseLeadership(
                        client,
                        remitOptions.lease(),
                        "berth-" + pipeline.folder().id());
        return new Target(
                id,
                remit,
                new HttpApiServer(client, remit.name()),
                pipeline.own(new InformerMirror(client)),
                leadership,
                observe);
    }
}
