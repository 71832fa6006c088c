package dev.berth.app.check;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.UntypedKind;
import dev.berth.kube.client.ClusterException;
import dev.berth.kube.health.Members;
import io.fabric8.kubernetes.api.model.APIResource;
import io.fabric8.kubernetes.api.model.APIResourceList;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Asks the API server whether it would take an object, and writes nothing. It adds what the server cannot know. */
public final class ManifestCheck {
    private static final String CHECK = "manifest";

    /** By path, the names that Diktyo's documentation still shows, and what its CRD calls them. */
    private static final Map<String, String> RENAMED = Map.of(
            "spec.configMapName", "configmapName",
            "spec.weights[].costList", "topologyList",
            "spec.weights[].topologyList[].originCosts", "originList",
            "spec.weights[].topologyList[].originList[].costs", "costList");

    private static final Map<String, UntypedKind> DIKTYO =
            Map.of("NetworkTopology", UntypedKind.NETWORK_TOPOLOGY, "AppGroup", UntypedKind.APP_GROUP);

    private final KubernetesClient client;
    private final Map<String, List<APIResource>> served = new HashMap<>();

    public ManifestCheck(KubernetesClient client) {
        this.client = client;
    }

    /** The number names an object that does not name itself. */
    public List<Result> of(JsonNode object, int number) {
        String kind = object.path("kind").asString("");
        String version = object.path("apiVersion").asString("");
        if (kind.isEmpty() || !version.matches("([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+")) {
            return List.of(Result.fail(CHECK, "object " + number, "it has no apiVersion or no kind", "Give it both."));
        }
        String subject = kind + " " + object.at("/metadata/name").asString("number " + number);
        List<Result> results = new ArrayList<>();
        if (DIKTYO.containsKey(kind) && version.matches(".*(diktyo|scheduling\\.sigs).*")) {
            outdated(requireNonNull(DIKTYO.get(kind)), object)
                    .forEach(change -> results.add(Result.fail(
                            CHECK,
                            subject,
                            change,
                            "Diktyo's documentation shows a shape that its CRDs no longer take.")));
        } else if (kind.equals("HyperNode")) {
            Optional.ofNullable(Members.read(object.at("/spec/members")).problem())
                    .ifPresent(problem -> results.add(Result.fail(CHECK, subject, problem, "Correct the member.")));
        }
        return results.isEmpty() ? List.of(dryRun(object, version, kind, subject)) : results;
    }

    private Result dryRun(JsonNode object, String version, String kind, String subject) {
        APIResource resource = served
                .computeIfAbsent(
                        version,
                        unused -> Optional.ofNullable(client.getApiResources(version))
                                .map(APIResourceList::getResources)
                                .orElse(List.of()))
                .stream()
                .filter(each -> each.getKind().equals(kind) && !each.getName().contains("/"))
                .findFirst()
                .orElse(null);
        if (resource == null) {
            return Result.fail(
                    CHECK,
                    subject,
                    "the cluster serves no " + kind + " in " + version,
                    "Install its CRD, or correct apiVersion and kind.");
        }
        String namespace =
                object.at("/metadata/namespace").asString(requireNonNullElse(client.getNamespace(), "default"));
        String path = (version.contains("/") ? "/apis/" : "/api/") + version
                + (resource.getNamespaced() ? "/namespaces/" + URLEncoder.encode(namespace, UTF_8) : "") + "/"
                + resource.getName();
        JsonNode fresh = object.deepCopy();
        if (fresh.path("metadata") instanceof ObjectNode metadata) {
            metadata.remove("resourceVersion"); // as in the output of kubectl get
        }
        try {
            client.raw(path + "?dryRun=All&fieldValidation=Strict", "POST", fresh.toString());
            return Result.pass(CHECK, subject, "the API server would take it");
        } catch (KubernetesClientException e) {
            return switch (e.getCode()) {
                case HttpURLConnection.HTTP_CONFLICT ->
                    Result.pass(CHECK, subject, "it is valid, and one of that name exists");
                case HttpURLConnection.HTTP_NOT_FOUND ->
                    Result.fail(CHECK, subject, ClusterException.describe(e), "Create its namespace first.");
                case HttpURLConnection.HTTP_FORBIDDEN ->
                    Result.fail(
                            CHECK,
                            subject,
                            ClusterException.describe(e),
                            "A dry run takes the right to create the object, and passes through admission.");
                case HttpURLConnection.HTTP_BAD_REQUEST, HttpURLConnection.HTTP_ENTITY_TOO_LARGE, 422 ->
                    Result.fail(CHECK, subject, ClusterException.describe(e), "Correct the fields named.");
                default -> throw e;
            };
        }
    }

    private static Set<String> outdated(UntypedKind kind, JsonNode object) {
        Set<String> changes = new LinkedHashSet<>();
        if (!object.path("apiVersion").asString().startsWith(kind.group() + "/")) {
            changes.add("change apiVersion to " + kind.group() + "/"
                    + kind.versions().get(0));
        }
        findOldNames(object.path("spec"), "spec", "spec", changes);
        return changes;
    }

    /** Both paths lead to the node: as it is written, and as it would be with the renames so far. */
    private static void findOldNames(JsonNode node, String written, String current, Set<String> changes) {
        if (node.isArray()) {
            node.forEach(item -> findOldNames(item, written + "[]", current + "[]", changes));
        } else if (current.endsWith(".workload") && !node.has("selector")) {
            changes.add("add " + written + ".selector, the value of the pods' label appgroup.diktyo.x-k8s.io.workload");
        }
        node.forEachEntry((name, value) -> {
            String renamed = RENAMED.getOrDefault(current + "." + name, name);
            if (!renamed.equals(name)) {
                changes.add("rename " + written + "." + name + " to " + renamed);
            }
            findOldNames(value, written + "." + name, current + "." + renamed, changes);
        });
    }
}
