package dev.berth.app.differential;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Random pods, with every hard constraint but claims, on random clusters. */
class FeasibilityIT {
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

    @Test
    void berthAndKubeSchedulerAgreeOnWhichNodesAreFeasible(@TempDir Path folder) throws Exception {
        try (Differential differential = new Differential(folder)) {
            differential
                    .plane()
                    .apply(
                            "apiVersion: node.k8s.io/v1\nkind: RuntimeClass\nmetadata: {name: heavy}\nhandler: heavy\noverhead: {podFixed: {cpu: 1}}");
            for (String namespace : RandomCluster.NAMESPACES) {
                differential
                        .plane()
                        .apply("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s, labels: {warm: '%s'}}"
                                .formatted(namespace, namespace.equals("red") ? "yes" : "no"));
            }

            List<String> disagreements = differential.run(600, COLLECTIONS, seed -> {
                RandomCluster cluster = new RandomCluster(seed);
                return new Differential.Case(
                        cluster.parts(),
                        IntStream.range(0, Differential.PROBES_PER_CLUSTER)
                                .mapToObj(cluster::probe)
                                .toList());
            });

            assertThat(disagreements).isEmpty();
            assertThat(differential.causesSeen())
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
    }
}
