package dev.berth.app.cli;

import static java.util.Objects.requireNonNull;

import dev.berth.app.Lifetime;
import dev.berth.app.Narrator;
import dev.berth.app.Pipeline;
import dev.berth.app.Role;
import dev.berth.app.Storage;
import dev.berth.app.Target;
import dev.berth.kube.Leadership;
import dev.berth.kube.Remit;
import dev.berth.ledger.Kafka;
import dev.berth.ledger.client.ClusterId;
import dev.berth.ledger.client.LedgerClient;
import dev.berth.schemas.WriterRole;
import dev.berth.simulator.DemoFleet;
import dev.berth.simulator.SimulatedCluster;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(name = "demo", description = "Run everything over a simulated GPU fleet. Needs no cluster, GPU or Docker.")
final class DemoCommand implements Callable<Integer> {
    private static final ClusterId CLUSTER = new ClusterId("demo", "simulated");

    @ParentCommand
    Berth berth;

    @Option(names = "--data-dir", paramLabel = "D", description = "Keep the ledger here (default: a temporary folder).")
    @Nullable
    Path dataDir;

    @Mixin
    ServerOptions server;

    @Mixin
    BrokerOptions broker;

    @Override
    public Integer call() throws IOException {
        server.validate();
        broker.validate();
        Storage storage = new Storage(null, Kafka.PREFIX, broker.kafkaPort, broker.partitions, null);
        PrintWriter out = server.command.commandLine().getOut();
        Lifetime lifetime = berth.untilSignal();
        Path folder = dataDir == null ? Files.createTempDirectory("berth-demo-") : dataDir;
        try (Pipeline pipeline =
                new Pipeline(server.settings(EnumSet.range(Role.BROKER, Role.API), folder, storage), lifetime)) {
            out.println("Starting Kafka, the ledger and the scheduler over a simulated fleet...");
            SimulatedCluster cluster = new SimulatedCluster();
            DemoFleet fleet = pipeline.own(new DemoFleet(cluster));
            LedgerClient ledger = pipeline.start(new Target(
                    CLUSTER, Remit.DEFAULT, cluster, cluster, Leadership.SOLE, List.of(WriterRole.values())));
            if (pipeline.awaitReady()) {
                int gpus = ledger.follower()
                        .read(all ->
                                requireNonNull(all.get(CLUSTER.name())).state().deviceCount());
                out.println(guide(
                        cluster.nodes().size(),
                        gpus,
                        pipeline.url(),
                        ledger.log().kafka().bootstrapServers()));
                pipeline.own(new Narrator(ledger.follower(), CLUSTER.name(), out));
                fleet.startWorkload();
            }
            lifetime.await();
        } finally {
            if (dataDir == null) {
                Utils.delete(folder.toFile());
            }
        }
        return 0;
    }

    private static String guide(int nodes, int gpus, String url, String kafka) {
        return """

                %1$d nodes with %2$d GPUs are up. From another terminal:

                  ./berth devices --server %3$s
                  ./berth allocations --server %3$s
                  curl %3$s/api/v1/clusters
                  curl %3$s/metrics

                Each change below is in the topic berth.events at %4$s, with its schema
                at %3$s/registry. Ctrl-C stops the demo.
                """.formatted(nodes, gpus, url, kafka);
    }
}
