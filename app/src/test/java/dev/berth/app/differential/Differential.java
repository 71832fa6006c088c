package dev.berth.app.differential;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Parallel;
import dev.berth.app.rig.Waiting;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Puts random pods and clusters to Berth and to kube-scheduler, which must agree on the nodes that each pod fits.
 * {@code -Dberth.cases=10000} runs more, and {@code -Dberth.seed=N} starts from another cluster.
 */
final class Differential implements AutoCloseable {
    static final int PROBES_PER_CLUSTER = 60;

    /** A cluster, and pods for it whose names contain "-probe". */
    record Case(List<Part> parts, List<Map<String, Object>> probes) {}

    private final JsonMapper json = new JsonMapper();
    private final Map<String, Integer> causesSeen = new ConcurrentSkipListMap<>();
    private final ControlPlane plane;
    private final KubeSchedulerOracle oracle;
    private final BerthProcess berth;

    /** The flags go to the API server and to kube-scheduler. */
    Differential(Path folder, String... flags) throws Exception {
        plane = new ControlPlane(
                folder,
                Stream.concat(Stream.of(flags), Stream.of(ControlPlane.TAINT_RULES))
                        .toArray(String[]::new));
        oracle = new KubeSchedulerOracle(folder, plane, flags);
        berth = new BerthProcess(
                        folder,
                        "run",
                        "--observe",
                        "--scheduler-name",
                        "probed",
                        "--kubeconfig",
                        plane.kubeconfig(ControlPlane.User.READER, plane.port()))
                .start();
    }

    ControlPlane plane() {
        return plane;
    }

    /** How often Berth gave each verdict on a node. */
    Map<String, Integer> causesSeen() {
        return causesSeen;
    }

    /** Returns the first few disagreements. The collections are emptied after each cluster. */
    List<String> run(int usualPods, List<String> collections, LongFunction<Case> draw) {
        int clusters = (Integer.getInteger("berth.cases", usualPods) + PROBES_PER_CLUSTER - 1) / PROBES_PER_CLUSTER;
        long firstSeed = Long.getLong("berth.seed", 0);
        List<String> disagreements = new ArrayList<>();
        for (long seed = firstSeed; seed < firstSeed + clusters && disagreements.size() < 5; seed++) {
            disagreements.addAll(compare(draw.apply(seed)));
            collections.forEach(path -> plane.admin().raw(path + "?gracePeriodSeconds=0", "DELETE", null));
        }
        System.out.println(clusters * PROBES_PER_CLUSTER + " pods; verdicts by node: " + causesSeen);
        return disagreements;
    }

    @Override
    public void close() {
        berth.close();
        oracle.close();
        plane.close();
    }

    private List<String> compare(Case cluster) {
        Parallel.forEach(cluster.parts(), 8, (Part part) -> {
            HasMetadata created = plane.admin()
                    .resource(json.writeValueAsString(part.object()))
                    .create();
            if (part.status() != null) {
                plane.merge(created, "status", json.writeValueAsString(Map.of("status", part.status())));
            }
            if (part.terminating()) {
                plane.admin().resource(created).delete();
            }
        });
        // Neither scheduler says when it has seen every kind of object, so a disagreement must last to count.
        Map<String, String> differing =
                probe(cluster.probes().stream().map(json::writeValueAsString).toList());
        for (int again = 0; again < 2 && !differing.isEmpty(); again++) {
            differing
                    .keySet()
                    .forEach(manifest ->
                            plane.admin().resource(manifest).withGracePeriod(0).delete());
            differing = probe(differing.keySet().stream()
                    .map(manifest -> manifest.replaceFirst("-probe", "-probe-again"))
                    .toList());
        }
        return differing.entrySet().stream()
                .map(each -> each.getValue() + "\n" + each.getKey())
                .toList();
    }

    /** How the two differ, by manifest. */
    private Map<String, String> probe(List<String> manifests) {
        Map<String, String> differing = new ConcurrentHashMap<>();
        Map<String, Pod> pods = new ConcurrentHashMap<>();
        Parallel.forEach(
                manifests,
                8,
                (String manifest) -> pods.put(
                        manifest, (Pod) plane.admin().resource(manifest).create()));
        Parallel.forEach(manifests, 4, (String manifest) -> {
            Pod pod = pods.get(manifest);
            String query = "/api/v1/why?namespace=" + pod.getMetadata().getNamespace() + "&pod="
                    + pod.getMetadata().getName();
            List<PodCondition> tried = Waiting.within(Duration.ofMinutes(1))
                    .until(
                            () -> plane.admin()
                                    .resource(pod)
                                    .require()
                                    .getStatus()
                                    .getConditions(),
                            conditions -> !conditions.isEmpty());
            Waiting.eventually(() -> assertThat(berth.get(query).body())
                    .as(() -> plane.admin().resource(pod).require().getStatus() + "\n"
                            + berth.child().output())
                    .contains("items")
                    .doesNotContainPattern("resource claim (has not been made|\\S+ does not exist)"));
            JsonNode verdicts = json.readTree(berth.get(query).body()).path("items");
            verdicts.forEach(verdict -> causesSeen.merge(verdict.path("cause").asString(), 1, Integer::sum));
            Set<String> ours = verdicts.valueStream()
                    .filter(verdict -> verdict.path("cause").asString().equals("FITS"))
                    .map(verdict -> verdict.path("node").asString())
                    .collect(Collectors.toSet());
            if (!ours.equals(oracle.feasible(pod))) {
                differing.put(
                        manifest,
                        "kube-scheduler: " + new TreeSet<>(oracle.feasible(pod)) + " "
                                + tried.get(0).getMessage() + "\nBerth: "
                                + verdicts.valueStream()
                                        .map(verdict -> verdict.path("node").asString() + " "
                                                + verdict.path("detail").asString())
                                        .toList());
            }
        });
        return differing;
    }
}
