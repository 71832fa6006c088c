package dev.berth.app.rig;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.UntypedKind;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.StringJoiner;

/** The least of the CRDs that Berth reads. With BERTH_TEST_CRDS set, the files in that folder are used in their place. */
public final class Crds {
    private static final String ANY = "{type: object, x-kubernetes-preserve-unknown-fields: true}";

    private Crds() {}

    public static String all() throws IOException {
        String upstream = System.getenv("BERTH_TEST_CRDS");
        if (upstream != null) {
            StringJoiner all = new StringJoiner("\n---\n");
            try (DirectoryStream<Path> files = Files.newDirectoryStream(Path.of(upstream), "*.yaml")) {
                for (Path file : files) {
                    all.add(Files.readString(file).replaceFirst("(?m)^---$", ""));
                }
            }
            return all.toString();
        }
        return String.join(
                "---\n",
                // As Volcano's does, it prunes all of its status but the conditions.
                crd(
                        UntypedKind.HYPER_NODE,
                        "HyperNode",
                        "{type: object, properties: {conditions: {type: array, items: " + ANY + "}}}",
                        "{status: {}}"),
                crd(UntypedKind.VOLCANO_GROUP, "PodGroup", ANY, "{}"),
                crd(UntypedKind.COSCHEDULING_GROUP, "PodGroup", ANY, "{status: {}}"),
                crd(UntypedKind.APP_GROUP, "AppGroup", ANY, "{}"),
                crd(UntypedKind.NETWORK_TOPOLOGY, "NetworkTopology", ANY, "{}"));
    }

    /** Returns once the server serves them. */
    public static void install(ControlPlane plane) throws IOException {
        plane.apply(all());
        for (UntypedKind kind : EnumSet.range(UntypedKind.HYPER_NODE, UntypedKind.NETWORK_TOPOLOGY)) {
            String version = "/apis/" + kind.group() + "/" + kind.versions().get(0);
            Waiting.eventually(() -> assertThat(plane.admin().raw(version)).contains(kind.plural()));
        }
    }

    private static String crd(UntypedKind kind, String name, String status, String subresources) {
        return """
                apiVersion: apiextensions.k8s.io/v1
                kind: CustomResourceDefinition
                metadata: {name: %1$s.%2$s, annotations: {api-approved.kubernetes.io: "unapproved, for tests"}}
                spec:
                  group: %2$s
                  names: {plural: %1$s, kind: %3$s}
                  scope: %4$s
                  versions:
                    - {name: %5$s, served: true, storage: true, subresources: %6$s,
                       schema: {openAPIV3Schema: {type: object, properties: {spec: %7$s, status: %8$s}}}}
                """.formatted(
                        kind.plural(),
                        kind.group(),
                        name,
                        kind.isNamespaced() ? "Namespaced" : "Cluster",
                        kind.versions().get(0),
                        subresources,
                        ANY,
                        status);
    }
}
