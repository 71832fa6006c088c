package dev.berth.kube.client;

import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReview;
import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReviewBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Finds out, before anything starts, whether the API server answers and lets Berth do its work. */
public final class Preflight {
    private record Need(String group, String resource, String subresource, List<String> verbs) {}

    private static final List<Need> NEEDS = List.of(
            new Need("", "pods", "", List.of("get", "list", "watch", "patch")),
            new Need("", "pods", "binding", List.of("create")),
            new Need("", "pods", "status", List.of("patch")),
            new Need("", "nodes", "", List.of("get", "list", "watch", "patch")),
            new Need("", "namespaces", "", List.of("get")),
            new Need("events.k8s.io", "events", "", List.of("create")),
            new Need("coordination.k8s.io", "leases", "", List.of("get", "create", "patch")));

    private Preflight() {}

    /** Returns the UID of the kube-system namespace, which identifies the cluster. */
    public static String check(KubernetesClient client, LeaseName lease) {
        String server = "the API server at " + client.getMasterUrl();
        try {
            List<String> missing = new ArrayList<>();
            for (Need need : NEEDS) {
                List<String> denied = need.verbs().stream()
                        .filter(verb -> !isAllowed(client, need, verb, lease))
                        .toList();
                if (!denied.isEmpty()) {
                    missing.add(String.join(", ", denied) + " " + describe(need, lease));
                }
            }
            if (!missing.isEmpty()) {
                throw new ClusterException(server + " does not let these credentials " + String.join("; ", missing)
                        + ". deploy/rbac.yaml grants what Berth needs.");
            }
            checkLeaseCanBeMade(client, lease);
            return client.namespaces()
                    .withName("kube-system")
                    .require()
                    .getMetadata()
                    .getUid();
        } catch (KubernetesClientException e) {
            String what = e.getCode() == HttpURLConnection.HTTP_UNAUTHORIZED
                    ? server + " does not accept these credentials"
                    : "cannot reach " + server;
            throw new ClusterException(what + ": " + ClusterException.describe(e));
        }
    }

    /** Permission does not mean that its namespace exists. */
    private static void checkLeaseCanBeMade(KubernetesClient client, LeaseName lease) {
        try {
            client.leases()
                    .resource(new io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder()
                            .withNewMetadata()
                            .withNamespace(lease.namespace())
                            .withName(lease.name())
                            .endMetadata()
                            .build())
                    .dryRun()
                    .create();
        } catch (KubernetesClientException e) {
            if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
                throw new ClusterException("cannot create the Lease " + lease + ": " + ClusterException.describe(e));
            }
        }
    }

    private static boolean isAllowed(KubernetesClient client, Need need, String verb, LeaseName lease) {
        SelfSubjectAccessReview review = new SelfSubjectAccessReviewBuilder()
                .withNewSpec()
                .withNewResourceAttributes()
                .withGroup(need.group())
                .withResource(need.resource())
                .withSubresource(need.subresource())
                .withVerb(verb)
                .withNamespace(need.resource().equals("leases") ? lease.namespace() : null)
                .withName(
                        verb.equals("create")
                                ? null
                                : Map.of("namespaces", "kube-system", "leases", lease.name())
                                        .get(need.resource()))
                .endResourceAttributes()
                .endSpec()
                .build();
        return client.authorization()
                .v1()
                .selfSubjectAccessReview()
                .create(review)
                .getStatus()
                .getAllowed();
    }

    private static String describe(Need need, LeaseName lease) {
        return need.resource()
                + (need.group().isEmpty() ? "" : "." + need.group())
                + (need.subresource().isEmpty() ? "" : "/" + need.subresource())
                + (need.resource().equals("leases") ? " for the Lease " + lease : "");
    }
}
