package dev.berth.kube.client;

import dev.berth.kube.Catalog;
import dev.berth.kube.UntypedKind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReview;
import io.fabric8.kubernetes.api.model.authorization.v1.SelfSubjectAccessReviewBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds out, before anything starts, whether the API server answers and lets Berth do its work. */
public final class Preflight {
    private static final String DRA = "resource.k8s.io";

    /** Verbs on a resource or, where RBAC can be that narrow, on one object. */
    private record Need(
            String group,
            String resource,
            List<String> verbs,
            @Nullable String namespace,
            @Nullable String name) {
        Need(String group, String resource, String... verbs) {
            this(group, resource, List.of(verbs), null, null);
        }
    }

    private Preflight() {}

    private static List<Need> needs(@Nullable LeaseName lease, boolean schedules) {
        List<Need> needs = new ArrayList<>();
        // Also for kinds that are not served, so that a cluster can gain them while Berth runs.
        Stream.of(List.<Class<? extends HasMetadata>>of(Pod.class, Node.class), Catalog.KINDS, Catalog.OPTIONAL_KINDS)
                .flatMap(List::stream)
                .forEach(kind ->
                        needs.add(new Need(HasMetadata.getGroup(kind), HasMetadata.getPlural(kind), "list", "watch")));
        for (UntypedKind kind : UntypedKind.values()) {
            needs.add(new Need(kind.group(), kind.plural(), "list", "watch"));
        }
        needs.add(new Need("", "namespaces", List.of("get"), null, "kube-system"));
        if (schedules) {
            needs.addAll(List.of(
                    new Need("", "pods", "get", "patch", "delete"),
                    new Need(UntypedKind.VOLCANO_GROUP.group(), UntypedKind.VOLCANO_GROUP.plural(), "patch"),
                    new Need("", "pods/binding", "create"),
                    new Need("", "pods/status", "patch"),
                    new Need("", "nodes", "get", "patch"),
                    new Need("", "persistentvolumes", "patch"),
                    new Need("", "persistentvolumeclaims", "patch"),
                    new Need(DRA, "resourceclaims", "get", "patch"),
                    new Need(DRA, "resourceclaims/status", "patch"),
                    new Need(DRA, "resourceclaims/binding", "patch"),
                    new Need("events.k8s.io", "events", "create")));
        }
        if (lease != null) {
            needs.addAll(List.of(
                    new Need("coordination.k8s.io", "leases", List.of("create"), lease.namespace(), null),
                    new Need(
                            "coordination.k8s.io",
                            "leases",
                            List.of("get", "patch"),
                            lease.namespace(),
                            lease.name())));
        }
        return needs;
    }

    /** Returns the UID of the kube-system namespace, which identifies the cluster. Reading is enough for what neither leads nor schedules. */
    public static String check(KubernetesClient client, @Nullable LeaseName lease, boolean schedules) {
        String server = "the API server at " + client.getMasterUrl();
        try {
            List<String> missing = new ArrayList<>();
            for (Need need : needs(lease, schedules)) {
                List<String> denied = need.verbs().stream()
                        .filter(verb -> !isAllowed(client, need, verb))
                        .toList();
                if (!denied.isEmpty()) {
                    missing.add(String.join(", ", denied) + " " + describe(need));
                }
            }
            if (!missing.isEmpty()) {
                throw new ClusterException(server + " does not let these credentials " + String.join("; ", missing)
                        + ". deploy/rbac.yaml grants what Berth needs.");
            }
            if (lease != null) {
                checkLeaseCanBeMade(client, lease);
            }
            return clusterUid(client);
        } catch (KubernetesClientException e) {
            String what = e.getCode() == HttpURLConnection.HTTP_UNAUTHORIZED
                    ? server + " does not accept these credentials"
                    : "cannot reach " + server;
            throw new ClusterException(what + ": " + ClusterException.describe(e));
        }
    }

    public static String clusterUid(KubernetesClient client) {
        return client.namespaces()
                .withName("kube-system")
                .require()
                .getMetadata()
                .getUid();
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

    private static boolean isAllowed(KubernetesClient client, Need need, String verb) {
        String[] resource = need.resource().split("/", 2);
        SelfSubjectAccessReview review = new SelfSubjectAccessReviewBuilder()
                .withNewSpec()
                .withNewResourceAttributes()
                .withGroup(need.group())
                .withResource(resource[0])
                .withSubresource(resource.length > 1 ? resource[1] : null)
                .withVerb(verb)
                .withNamespace(need.namespace())
                .withName(need.name())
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

    private static String describe(Need need) {
        return need.resource()
                + (need.group().isEmpty() ? "" : "." + need.group())
                + (need.name() == null ? "" : " named " + need.name())
                + (need.namespace() == null ? "" : " in " + need.namespace());
    }
}
