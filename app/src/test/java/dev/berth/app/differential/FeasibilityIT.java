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
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Puts random pods and clusters to Berth and to kube-scheduler, which must agree on the nodes that each pod fits.
 * {@code -Dberth.cases=10000} runs more, and {@code -Dberth.seed=N} starts from another cluster.
 */
class FeasibilityIT {
    private static final int PROBES_PER_CLUSTER = 60;
    private static final List<String> COLLECTIONS = List.of(
            "/api/v1/namespaces/red/pods",
            "/api/v1/namespaces/green/pods",
            "/api/v1/namespaces/blue/pods",
            "/api/v1/namespaces/red/persistentvolumeclaims",
            "/api/v1/persistentvolumes",
            "/api/v1/nodes",
            "/apis/storage.k8s.io/v1/csinodes",
            "/apis/storage.k8s.io/v1/csidrivers",
            "/apis/storage.k8s.io/v1/storageclasses",
            "/apis/storage.k8s.io/v1/volumeattachments",
            "/apis/storage.k8s.io/v1/namespaces/red/csistoragecapacities");

    private final JsonMapper json = new JsonMapper();
    private final Map<String, Integer> causesSeen = new ConcurrentSkipListMap<>();
    private ControlPlane plane;
    private BerthProcess berth;
    private KubeSchedulerOracle oracle;

    @Test
    void berthAndKubeSchedulerAgreeOnWhichNodesAreFeasible(@TempDir Path folder) throws Exception {
        int clusters = (Integer.getInteger("berth.cases", 600) + PROBES_PER_CLUSTER - 1) / PROBES_PER_CLUSTER;
        long firstSeed = Long.getLong("berth.seed", 0);
        List<String> disagreements = new ArrayList<>();
        try (ControlPlane started = new ControlPlane(folder);
                KubeSchedulerOracle kube = new KubeSchedulerOracle(folder, started);
                BerthProcess observer = new BerthProcess(
                        folder,
                        "run",
                        "--observe",
                        "--scheduler-name",
                        "probed",
                        "--kubeconfig",
                        started.kubeconfig(ControlPlane.User.READER, started.port()))) {
            plane = started;
            oracle = kube;
            berth = observer.start();
            plane.apply(
                    "apiVersion: node.k8s.io/v1\nkind: RuntimeClass\nmetadata: {name: heavy}\nhandler: heavy\noverhead: {podFixed: {cpu: 1}}");
            for (String namespace : RandomCluster.NAMESPACES) {
                plane.apply("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s, labels: {warm: '%s'}}"
                        .formatted(namespace, namespace.equals("red") ? "yes" : "no"));
            }
            for (long seed = firstSeed; seed < firstSeed + clusters && disagreements.size() < 5; seed++) {
                disagreements.addAll(compare(new RandomCluster(seed)));
                COLLECTIONS.forEach(path -> plane.admin().raw(path + "?gracePeriodSeconds=0", "DELETE", null));
            }
        }
        System.out.println(clusters * PROBES_PER_CLUSTER + " pods; verdicts by node: " + causesSeen);
        assertThat(disagreements).isEmpty();
        assertThat(causesSeen)
                .containsKeys(
                        "FITS",
                        "TAINT",
                        "NODE_SELECTOR",
                        "VOLUME_REACH",
                        "EXCLUSIVE",
                        "ATTACH_LIMIT",
                        "RESOURCE",
                        "SPREAD",
                        "POD_AFFINITY",
                        "POD_ANTI_AFFINITY",
                        "REPELLED",
                        "NO_VOLUME");
    }

    private List<String> compare(RandomCluster cluster) {
        Parallel.forEach(cluster.parts(), 8, (RandomCluster.Part part) -> {
            HasMetadata created =
                    plane.admin().resource(cluster.toJson(part.object())).create();
            if (part.status() != null) {
                plane.merge(created, "status", cluster.toJson(Map.of("status", part.status())));
            }
            if (part.terminating()) {
                plane.admin().resource(created).delete();
            }
        });
        List<String> probes = IntStream.range(0, PROBES_PER_CLUSTER)
                .mapToObj(number -> cluster.toJson(cluster.probe(number)))
                .toList();
        // Neither scheduler says when it has seen every kind of object, so a disagreement must last to count.
        Map<String, String> differing = probe(probes);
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
            JsonNode verdicts = json.readTree(Waiting.within(Duration.ofMinutes(1))
                            .until(() -> berth.get(query), answer -> answer.statusCode() == 200)
                            .body())
                    .path("items");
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
