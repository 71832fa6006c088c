package dev.berth.app.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.app.DataFolder;
import dev.berth.app.Lifetime;
import dev.berth.app.Pipeline;
import dev.berth.app.Target;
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
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParentCommand;

@Command(
        name = "run",
        description = "Record a cluster's GPU allocations and schedule its pods, with an embedded Kafka.")
final class RunCommand implements Runnable {
    private static final Pattern DNS_NAME =
            Pattern.compile("(?=.{1,63}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*");
    private static final String DNS_RULE = " must be up to 63 lower-case letters, digits, '-' and '.'";

    @ParentCommand
    Berth berth;

    @Option(
            names = "--kubeconfig",
            paramLabel = "F",
            description = "Default: as kubectl, or the pod's own account in a cluster.")
    @Nullable
    Path kubeconfig;

    @Option(names = "--context", paramLabel = "C", description = "Default: the kubeconfig's current context.")
    @Nullable
    String context;

    @Option(
            names = "--cluster",
            paramLabel = "NAME",
            description = "The cluster's name in the ledger (default: the context's).")
    @Nullable
    String cluster;

    @Option(
            names = "--scheduler-name",
            paramLabel = "N",
            defaultValue = "berth",
            description = "Place the pods with this spec.schedulerName (default: berth).")
    String schedulerName;

    @Option(
            names = "--lease-namespace",
            paramLabel = "NS",
            defaultValue = "kube-system",
            description = "Where the leader's Lease lives (default: kube-system).")
    String leaseNamespace;

    @Option(
            names = "--data-dir",
            paramLabel = "D",
            description = "Where the ledger is stored (default: ~/.local/share/berth).")
    @Nullable
    Path dataDir;

    @Mixin
    ServerOptions server;

    @Override
    public void run() {
        server.validate();
        server.require(DNS_NAME.matcher(schedulerName).matches(), "--scheduler-name" + DNS_RULE);
        server.require(DNS_NAME.matcher(leaseNamespace).matches(), "--lease-namespace" + DNS_RULE);
        Config config = loadConfig();
        String name = cluster == null ? Kubeconfig.contextName(config) : cluster;
        server.require(name != null, "--cluster is required inside a cluster, where no context gives it a name");
        server.require(ClusterNames.isValid(requireNonNull(name)), "--cluster must be " + ClusterNames.RULE);

        Logger log = LoggerFactory.getLogger(RunCommand.class);
        Lifetime lifetime = berth.untilSignal();
        try (Pipeline pipeline =
                new Pipeline(server.settings(requireNonNullElse(dataDir, DataFolder.defaultPath())), lifetime)) {
            Target target = connect(config, name, pipeline);
            log.info(
                    "Starting on cluster \"{}\" at {}, with the ledger in {}",
                    name,
                    config.getMasterUrl(),
                    pipeline.folder().path());
            LedgerClient ledger = pipeline.start(target);
            if (pipeline.awaitReady()) {
                log.info(
                        "Ready for pods with schedulerName: {}. API: {}  Kafka: {}",
                        schedulerName,
                        pipeline.url(),
                        ledger.kafka().bootstrapServers());
            }
            lifetime.await();
        }
        log.info("Stopped");
    }

    private Config loadConfig() {
        try {
            return Kubeconfig.load(kubeconfig, context);
        } catch (IllegalArgumentException e) {
            throw new ParameterException(server.command.commandLine(), requireNonNull(e.getMessage()));
        }
    }

    private Target connect(Config config, String name, Pipeline pipeline) {
        KubernetesClient client = pipeline.own(Clients.connect(config));
        LeaseName lease = LeaseName.forScheduler(leaseNamespace, schedulerName);
        String uid = Preflight.check(client, lease);
        return new Target(
                new ClusterId(name, uid),
                schedulerName,
                new HttpApiServer(client, schedulerName),
                pipeline.own(new InformerMirror(client)),
                new LeaseLeadership(client, lease, "berth-" + pipeline.folder().id()));
    }
}
