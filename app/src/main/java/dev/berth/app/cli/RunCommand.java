package dev.berth.app.cli;

import static java.util.Objects.requireNonNull;

import dev.berth.app.Lifetime;
import dev.berth.app.Pipeline;
import dev.berth.app.Role;
import dev.berth.app.Storage;
import dev.berth.app.Target;
import dev.berth.kube.Leadership;
import dev.berth.kube.Policies;
import dev.berth.kube.Remit;
import dev.berth.kube.client.Clients;
import dev.berth.kube.client.HttpApiServer;
import dev.berth.kube.client.InformerMirror;
import dev.berth.kube.client.Kubeconfig;
import dev.berth.kube.client.LeaseLeadership;
import dev.berth.kube.client.LeaseName;
import dev.berth.kube.client.Preflight;
import dev.berth.ledger.ClusterNames;
import dev.berth.ledger.client.ClusterId;
import dev.berth.ledger.client.LedgerClient;
import dev.berth.schemas.WriterRole;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(
        name = "run",
        description = "Record a cluster's GPU allocations and schedule its pods, or play some of those roles.")
final class RunCommand implements Runnable {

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
            description =
                    "Any of broker,ledger,ingest,scheduler,api,webhook. Default: all but webhook and, with --kafka, broker.")
    @Nullable
    Set<Role> namedRoles;

    @Mixin
    RemitOptions remitOptions;

    @Mixin
    PolicyOptions policyOptions;

    @Mixin
    StorageOptions storageOptions;

    @Mixin
    ServerOptions server;

    @Mixin
    WebhookOptions webhook;

    @Override
    public void run() {
        Storage storage = storageOptions.storage();
        Set<Role> roles = roles(storage.connection() != null);
        Policies policies = policyOptions.policies();
        List<WriterRole> writers = Stream.of(WriterRole.values())
                .filter(writer -> roles.contains(Role.valueOf(writer.name())))
                .toList();
        Config config = writers.isEmpty() && !roles.contains(Role.WEBHOOK) ? null : kube.config();
        String name = config == null || writers.isEmpty() ? "" : clusterName(config);
        Logger log = LoggerFactory.getLogger(RunCommand.class);
        Lifetime lifetime = berth.untilSignal();
        try (Pipeline pipeline = new Pipeline(server.settings(roles, storageOptions.dataDir(), storage), lifetime)) {
            Target target = null;
            if (config != null) {
                KubernetesClient client = pipeline.own(Clients.connect(config));
                LeaseName lease = observe
                        ? null
                        : roles.contains(Role.SCHEDULER)
                                ? remitOptions.lease()
                                : remitOptions.lease().forIngest();
                String uid = writers.isEmpty() ? "" : Preflight.check(client, lease, roles.contains(Role.SCHEDULER));
                Remit remit = remitOptions.load(client, log::info).with(policies);
                if (roles.contains(Role.WEBHOOK)) {
                    log.info(
                            "The webhook is on port {}, and routes GPU pods to {}",
                            pipeline.own(webhook.start(remit)).port(),
                            remit.name());
                }
                if (!writers.isEmpty()) {
                    log.info(
                            "Starting on cluster \"{}\" at {}, with the ledger in {}",
                            name,
                            config.getMasterUrl(),
                            storage.connection() == null
                                    ? storageOptions.dataDir().toAbsolutePath().normalize()
                                    : "Kafka");
                    Leadership leadership = lease == null
                            ? Leadership.SOLE
                            : new LeaseLeadership(client, lease, "berth-" + pipeline.identity());
                    target = new Target(
                            new ClusterId(name, uid),
                            remit,
                            new HttpApiServer(client, remit.name()),
                            pipeline.own(new InformerMirror(client)),
                            leadership,
                            writers);
                }
            }
            if (roles.equals(Set.of(Role.WEBHOOK))) {
                pipeline.readyWithoutLedger();
            } else {
                LedgerClient ledger = pipeline.start(target);
                if (pipeline.awaitReady()) {
                    log.info(
                            "{}. API: {}  Kafka: {}",
                            work(roles),
                            pipeline.url(),
                            ledger.log().kafka().bootstrapServers());
                }
            }
            lifetime.await();
        }
        log.info("Stopped");
    }

    private Set<Role> roles(boolean externalKafka) {
        server.validate();
        remitOptions.validate();
        Set<Role> roles = namedRoles == null
                ? EnumSet.range(externalKafka ? Role.LEDGER : Role.BROKER, Role.API)
                : new TreeSet<>(namedRoles);
        server.require(!roles.isEmpty(), "--roles names no role");
        server.require(
                !externalKafka || !roles.contains(Role.BROKER),
                "--roles: broker is the embedded Kafka, and cannot go with --kafka");
        server.require(
                externalKafka || roles.contains(Role.BROKER) || roles.equals(Set.of(Role.WEBHOOK)),
                "--roles: without broker, give --kafka");
        if (roles.contains(Role.WEBHOOK)) {
            server.require(!observe, "--observe changes nothing in the cluster, so it cannot run the webhook");
            webhook.validate();
        }
        if (observe) {
            server.require(roles.contains(Role.INGEST), "--observe needs the role ingest");
            roles.remove(Role.SCHEDULER);
        }
        return roles;
    }

    private String work(Set<Role> roles) {
        if (observe) {
            return "Observing, with no writes to the cluster";
        }
        return roles.contains(Role.SCHEDULER)
                ? "Ready for pods with schedulerName: " + String.join(", ", remitOptions.names)
                : "Ready as " + roles.toString().toLowerCase(Locale.ROOT);
    }

    private String clusterName(Config config) {
        String name = cluster == null ? Kubeconfig.contextName(config) : cluster;
        server.require(name != null, "--cluster is required inside a cluster, where no context gives it a name");
        server.require(ClusterNames.isValid(requireNonNull(name)), "--cluster must be " + ClusterNames.RULE);
        return name;
    }
}
