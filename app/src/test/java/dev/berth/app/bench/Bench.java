package dev.berth.app.bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.ToDoubleFunction;
import org.apache.kafka.common.utils.Utils;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code ./bench} command. */
@Command(
        name = "bench",
        mixinStandardHelpOptions = true,
        showDefaultValues = true,
        description = "Measures Berth beside kube-scheduler on fresh control planes, then the hand-off on one node.")
public final class Bench implements Callable<Integer> {
    private static final String ROWS = "backlog,live,constraints,misfits,dra-500,dra-2000,gang,failover,hand-off";
    private static final int SHARES = 40;

    /** Half of the smaller cluster's devices. */
    private static final int CLAIMS = 2000;

    @Option(names = "--nodes", defaultValue = "2000", description = "Nodes of 8 GPUs.")
    int nodes;

    @Option(names = "--pods", defaultValue = "4000", description = "Pods of one whole GPU.")
    int pods;

    @Option(names = "--runs", defaultValue = "1", description = "Repeats of each row; the median is shown.")
    int runs;

    @Option(names = "--rows", split = ",", defaultValue = ROWS, description = "Which rows to run.")
    List<String> rows;

    private final Path folder;

    private interface Measurement {
        RateBenchmark.Result of(Contender contender) throws Exception;
    }

    private Bench(Path folder) {
        this.folder = folder;
    }

    public static void main(String[] args) throws IOException {
        Path folder = Files.createTempDirectory("berth-bench-");
        int status = new CommandLine(new Bench(folder)).execute(args);
        Utils.delete(folder.toFile());
        System.exit(status);
    }

    @Override
    public Integer call() throws Exception {
        if (runs < 1
                || pods < 2
                || pods + RateBenchmark.WARM_UP_PODS > nodes * RateBenchmark.GPUS_PER_NODE
                || !List.of(ROWS.split(",")).containsAll(rows)) {
            System.err.println(
                    "bench: the rows are " + ROWS + ", and the nodes must have room for the pods and 200 more");
            return 2;
        }
        RateBenchmark rate = new RateBenchmark(folder, nodes, pods);
        System.out.printf(
                "%,d whole-GPU pods on %,d nodes, or in the dra rows %,d claims; %d cores; median of %d%n",
                pods, nodes, CLAIMS, Runtime.getRuntime().availableProcessors(), runs);
        if (rows.contains("backlog")) {
            compare("backlog", contender -> rate.backlog(contender, false));
        }
        if (rows.contains("live")) {
            compare("live", contender -> rate.live(contender, 0));
        }
        if (rows.contains("constraints")) {
            compare("constraints", contender -> rate.backlog(contender, true));
        }
        if (rows.contains("misfits")) {
            compare("misfits", contender -> rate.live(contender, RateBenchmark.MISFITS));
        }
        for (int draNodes : List.of(500, 2000)) {
            if (rows.contains("dra-" + draNodes)) {
                compare("dra-" + draNodes, new RateBenchmark(folder, draNodes, CLAIMS)::claims);
            }
        }
        if (rows.contains("gang")) {
            GangBenchmark.Result gang = new GangBenchmark(folder).run(runs);
            System.out.printf(
                    "gang         on %,d nodes, each time in ms: a switch fault is in force after %s; %,d pods are decided after %s, and bound after %s%n",
                    GangBenchmark.NODES,
                    millis(gang.faults()),
                    GangBenchmark.MEMBERS,
                    millis(gang.decisions()),
                    millis(gang.binds()));
        }
        if (rows.contains("failover")) {
            new FailoverBenchmark(folder)
                    .run(runs)
                    .forEach((what, times) -> System.out.printf("failover     %s: %s ms%n", what, millis(times)));
        }
        if (rows.contains("hand-off")) {
            List<Duration> times = new ArrayList<>();
            while (times.size() < runs) {
                times.add(new HandOffBenchmark(folder, SHARES).run());
            }
            System.out.printf(
                    "hand-off     %d shares on one node in %.2f s%n",
                    SHARES, median(times, Duration::toMillis).toMillis() / 1e3);
        }
        return 0;
    }

    @Command(
            name = "trace",
            mixinStandardHelpOptions = true,
            description = "Schedules an openb trace with `berth run`, and checks the outcome.")
    int trace(
            @Option(names = "--nodes", required = true, paramLabel = "CSV") Path nodeList,
            @Option(names = "--pods", required = true, paramLabel = "CSV") Path podList)
            throws Exception {
        TraceBenchmark trace;
        try {
            trace = new TraceBenchmark(folder, OpenbTrace.nodes(nodeList), OpenbTrace.pods(podList));
        } catch (IllegalArgumentException | IOException | UncheckedIOException e) {
            System.err.println("bench: cannot read the trace: " + e.getMessage());
            return 2;
        }
        return trace.run(System.out) ? 0 : 1;
    }

    @Command(
            name = "faults",
            mixinStandardHelpOptions = true,
            description = "Replays InfiniteHBD's faults over the lingjun topology, with and without its switches.")
    int faults(
            @Option(names = "--topology", required = true, paramLabel = "CSV") Path topology,
            @Option(names = "--faults", required = true, paramLabel = "JSON") Path faults)
            throws Exception {
        return new FaultBenchmark(folder, NetworkTrace.hosts(topology), NetworkTrace.changes(faults)).run(System.out)
                ? 0
                : 1;
    }

    private static List<Long> millis(List<Duration> times) {
        return times.stream().map(Duration::toMillis).toList();
    }

    private void compare(String row, Measurement measurement) throws Exception {
        List<RateBenchmark.Result> ours = new ArrayList<>();
        List<RateBenchmark.Result> theirs = new ArrayList<>();
        while (ours.size() < runs) {
            ours.add(measurement.of(Contender.BERTH));
            theirs.add(measurement.of(Contender.KUBE_SCHEDULER));
        }
        RateBenchmark.Result berth = median(ours, RateBenchmark.Result::podsPerSecond);
        RateBenchmark.Result peer = median(theirs, RateBenchmark.Result::podsPerSecond);
        System.out.printf(
                "%-11s  Berth %4.0f pods/s (%.1f s CPU)   kube-scheduler %4.0f pods/s (%.1f s CPU)   ratio %.2f%n",
                row,
                berth.podsPerSecond(),
                berth.cpuSeconds(),
                peer.podsPerSecond(),
                peer.cpuSeconds(),
                berth.podsPerSecond() / peer.podsPerSecond());
    }

    private static <T> T median(List<T> values, ToDoubleFunction<T> measure) {
        return values.stream()
                .sorted(Comparator.comparingDouble(measure))
                .toList()
                .get(values.size() / 2);
    }
}
