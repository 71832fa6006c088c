package dev.berth.app.cli;

import static java.util.Objects.requireNonNullElse;

import dev.berth.app.Failure;
import dev.berth.app.Lifetime;
import dev.berth.kube.Mirror;
import dev.berth.kube.client.ClusterException;
import dev.berth.kube.client.HttpApiServer;
import dev.berth.kube.client.InformerMirror;
import dev.berth.simulator.Faults;
import dev.berth.simulator.KubeletStandIn;
import dev.berth.simulator.MockFleet;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.PrintWriter;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

@Command(name = "mock", description = "Create fake GPU nodes in a test cluster, and play their kubelet until stopped.")
final class MockCommand implements Callable<Integer> {
    private static final int NODES_MAX = 10_000;
    private static final int GPUS_MAX = 64;
    private static final Duration ROUND = Duration.ofMillis(500);
    private static final int ROUNDS_PER_HEARTBEAT = 20;

    enum Dialect {
        HAMI(Plugin.HAMI_2_10),
        DRA(Plugin.DRA),
        PLUGIN(Plugin.STOCK);

        private final Plugin plugin;

        Dialect(Plugin plugin) {
            this.plugin = plugin;
        }
    }

    @ParentCommand
    Berth berth;

    @Option(names = "--nodes", paramLabel = "N", description = "Nodes to create (default: 1, or none with --on).")
    @Nullable
    Integer nodes;

    @Option(
            names = "--gpus",
            paramLabel = "N",
            defaultValue = "8",
            description = "Cards of 80 GiB on each (default: 8).")
    int gpus;

    @Option(
            names = "--dialect",
            paramLabel = "D",
            defaultValue = "hami",
            description = "hami, dra, or plugin for the stock plugin's bare count (default: hami).")
    Dialect dialect;

    @Option(names = "--on", paramLabel = "NODE", description = "Give this existing GPU-less node the cards.")
    @Nullable
    String on;

    @Option(names = "--clean", description = "Remove all that this command has added, and stop.")
    boolean clean;

    @Mixin
    ClusterOptions kube;

    @Override
    public Integer call() throws InterruptedException {
        int count = requireNonNullElse(nodes, on == null ? 1 : 0);
        Berth.require(kube.command, count >= 0 && count <= NODES_MAX, "--nodes must be from 0 to " + NODES_MAX);
        Berth.require(kube.command, gpus >= 1 && gpus <= GPUS_MAX, "--gpus must be from 1 to " + GPUS_MAX);
        PrintWriter out = kube.command.commandLine().getOut();
        // Not the slim client: whether a node has a kubelet is in what that one drops.
        try (KubernetesClient client =
                new KubernetesClientBuilder().withConfig(kube.config()).build()) {
            client.getConfiguration().setRequestRetryBackoffLimit(0);
            MockFleet fleet = new MockFleet(client);
            if (clean) {
                List<String> done = fleet.clean();
                out.println(done.isEmpty() ? "There is nothing to clean." : String.join("\n", done));
            } else {
                play(client, fleet, count, out);
            }
        } catch (KubernetesClientException e) {
            throw new Failure("the API server did not do as asked: " + ClusterException.describe(e), e);
        }
        return 0;
    }

    private void play(KubernetesClient client, MockFleet fleet, int count, PrintWriter out)
            throws InterruptedException {
        Plugin plugin = dialect.plugin;
        try (InformerMirror mirror = ClusterOptions.mirror(client)) {
            fleet.prepare(plugin);
            if (on != null) {
                fleet.dress(on, gpus, plugin);
            }
            Lifetime lifetime = berth.untilSignal();
            KubeletStandIn kubelets = new KubeletStandIn(
                    new HttpApiServer(client, "kubelet"), mirror, Faults.NONE, ROUND, delivery -> {});
            try (kubelets) {
                // The first nodes get pods, and need heartbeats, long before the last of thousands exists.
                CompletableFuture<Void> created = CompletableFuture.runAsync(() -> create(fleet, count, plugin, out));
                for (int round = 0; !lifetime.endsWithin(ROUND); round++) {
                    rethrow(created);
                    tend(fleet, mirror, round);
                }
            }
        }
    }

    private void create(MockFleet fleet, int count, Plugin plugin, PrintWriter out) {
        IntStream.rangeClosed(1, count).parallel().forEach(i -> fleet.create("berth-mock-" + i, gpus, plugin));
        int all = count + (on == null ? 0 : 1);
        out.println("Playing " + all + (all == 1 ? " node" : " nodes") + " of " + gpus
                + " GPUs. Ctrl-C stops; `berth mock --clean` removes them.");
    }

    private static void rethrow(CompletableFuture<Void> work) {
        try {
            work.getNow(null);
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    private static void tend(MockFleet fleet, Mirror mirror, int round) {
        try {
            if (round % ROUNDS_PER_HEARTBEAT == 0) {
                fleet.heartbeat(mirror);
            }
            fleet.finishDeletions(mirror);
        } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_CONFLICT && e.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
                LoggerFactory.getLogger(MockCommand.class)
                        .warn("A write failed, and will be tried again: {}", ClusterException.describe(e));
            }
        }
    }
}
