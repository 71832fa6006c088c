package dev.berth.kube.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.MetadataPatch;
import dev.berth.kube.PodEvent;
import dev.berth.kube.Pods;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodList;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.api.model.resource.v1.AllocationResult;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaimConsumerReference;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.ByteArrayInputStream;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/** One request for each call, on fabric8's HTTP client. Its DSL would read an object before patching it. */
public final class HttpApiServer implements ApiServer {
    private static final int TIMEOUT_SECONDS = 15;
    private static final int NOTE_BYTES_MAX = 1024;
    private static final String JSON = "application/json";
    private static final String MERGE = "application/merge-patch+json";
    private static final DateTimeFormatter MICRO_TIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSSX").withZone(ZoneOffset.UTC);

    private final HttpClient http;
    private final KubernetesSerialization json;
    private final String server;
    private final String reporter;

    /** Events appear under the reporter's name. */
    public HttpApiServer(KubernetesClient client, String reporter) {
        this.http = client.getHttpClient();
        this.json = client.getKubernetesSerialization();
        this.server = client.getMasterUrl().toString().replaceFirst("/$", "");
        this.reporter = reporter;
    }

    @Override
    public Optional<Pod> readPod(String namespace, String name) {
        return get(path(namespace, name), Pod.class);
    }

    @Override
    public Optional<Node> readNode(String name) {
        return get("/api/v1/nodes/" + escape(name), Node.class);
    }

    @Override
    public List<Pod> readPodsOn(String node) {
        return get("/api/v1/pods?fieldSelector=" + escape("spec.nodeName=" + node), PodList.class)
                .orElseThrow()
                .getItems();
    }

    @Override
    public Pod patch(Pod pod, MetadataPatch patch) {
        return parse(send("PATCH", path(pod), MERGE, body(patch)), Pod.class);
    }

    @Override
    public Node patch(Node node, MetadataPatch patch) {
        return parse(send("PATCH", "/api/v1/nodes/" + node.getMetadata().getName(), MERGE, body(patch)), Node.class);
    }

    @Override
    public void merge(HasMetadata object, Map<String, String> annotations, Map<String, ?> spec) {
        ObjectMeta metadata = object.getMetadata();
        String scope = metadata.getNamespace() == null ? "" : "namespaces/" + metadata.getNamespace() + "/";
        Map<String, Object> changes =
                Map.of("resourceVersion", metadata.getResourceVersion(), "annotations", annotations);
        send(
                "PATCH",
                "/api/v1/" + scope + object.getPlural() + "/" + metadata.getName(),
                MERGE,
                Map.of("metadata", changes, "spec", spec));
    }

    @Override
    public void patchStatus(Pod pod, PodStatus fields) {
        Map<String, Object> version =
                Map.of("resourceVersion", pod.getMetadata().getResourceVersion());
        send(
                "PATCH",
                path(pod) + "/status",
                "application/strategic-merge-patch+json",
                Map.of("metadata", version, "status", fields));
    }

    @Override
    public void bind(Pod pod, String node) {
        ObjectMeta metadata = pod.getMetadata();
        Map<String, Object> binding = Map.of(
                "apiVersion",
                "v1",
                "kind",
                "Binding",
                "metadata",
                Map.of(
                        "name",
                        metadata.getName(),
                        "uid",
                        metadata.getUid(),
                        "resourceVersion",
                        metadata.getResourceVersion()),
                "target",
                Map.of("kind", "Node", "name", node));
        send("POST", path(pod) + "/binding", JSON, binding);
    }

    @Override
    public void delete(Pod pod, boolean dryRun) {
        send(
                "DELETE",
                path(pod),
                JSON,
                Map.of(
                        "apiVersion",
                        "v1",
                        "kind",
                        "DeleteOptions",
                        "preconditions",
                        Map.of("uid", Pods.uid(pod)),
                        "dryRun",
                        dryRun ? List.of("All") : List.of()));
    }

    /** Its CRD has no status subresource. */
    @Override
    public void mergeGroupStatus(HasMetadata group, Map<String, ?> status) {
        ObjectMeta metadata = group.getMetadata();
        send(
                "PATCH",
                "/apis/" + group.getApiVersion() + "/namespaces/" + metadata.getNamespace() + "/podgroups/"
                        + metadata.getName(),
                MERGE,
                Map.of("metadata", Map.of("resourceVersion", metadata.getResourceVersion()), "status", status));
    }

    @Override
    public Optional<ResourceClaim> readClaim(String namespace, String name) {
        return get(claimPath(namespace, name), ResourceClaim.class);
    }

    @Override
    public ResourceClaim mark(ResourceClaim claim, Map<String, String> annotations, List<String> finalizers) {
        Map<String, Object> metadata = Map.of(
                "resourceVersion",
                claim.getMetadata().getResourceVersion(),
                "annotations",
                annotations,
                "finalizers",
                finalizers);
        return parse(send("PATCH", path(claim), MERGE, Map.of("metadata", metadata)), ResourceClaim.class);
    }

    @Override
    public ResourceClaim reserve(
            ResourceClaim claim,
            @Nullable AllocationResult allocation,
            List<ResourceClaimConsumerReference> consumers) {
        // A merge patch would drop the nulls in a driver's parameters.
        List<Map<String, Object>> steps = new ArrayList<>();
        steps.add(Map.of(
                "op",
                "replace",
                "path",
                "/metadata/resourceVersion",
                "value",
                claim.getMetadata().getResourceVersion()));
        steps.add(Map.of("op", "add", "path", "/status/reservedFor", "value", consumers));
        if (allocation != null) {
            steps.add(Map.of("op", "add", "path", "/status/allocation", "value", allocation));
        }
        return parse(send("PATCH", path(claim) + "/status", "application/json-patch+json", steps), ResourceClaim.class);
    }

    @Override
    public void deallocate(ResourceClaim claim) {
        Map<String, Object> version =
                Map.of("resourceVersion", claim.getMetadata().getResourceVersion());
        JsonNode cleared = JsonNodeFactory.instance
                .objectNode()
                .putNull("allocation")
                .putNull("reservedFor")
                .putNull("devices");
        send("PATCH", path(claim) + "/status", MERGE, Map.of("metadata", version, "status", cleared));
    }

    @Override
    public void record(Pod pod, PodEvent event) {
        ObjectMeta metadata = pod.getMetadata();
        String namespace = metadata.getNamespace();
        Map<String, Object> body = new HashMap<>(Map.of("apiVersion", "events.k8s.io/v1", "kind", "Event"));
        body.put("metadata", Map.of("name", metadata.getUid() + "." + Long.toHexString(System.nanoTime())));
        body.put(
                "regarding",
                Map.of(
                        "apiVersion",
                        "v1",
                        "kind",
                        "Pod",
                        "namespace",
                        namespace,
                        "name",
                        metadata.getName(),
                        "uid",
                        metadata.getUid()));
        body.put("eventTime", MICRO_TIME.format(Instant.now()));
        body.put("reportingController", reporter);
        body.put("reportingInstance", reporter);
        body.put("type", event.type());
        body.put("reason", event.reason());
        body.put("action", event.action());
        body.put("note", fitNote(event.note()));
        send("POST", "/apis/events.k8s.io/v1/namespaces/" + namespace + "/events", JSON, body);
    }

    private static String fitNote(String note) {
        ByteBuffer fitted = ByteBuffer.allocate(NOTE_BYTES_MAX);
        UTF_8.newEncoder().encode(CharBuffer.wrap(note), fitted, true); // stops before a character that does not fit
        return new String(fitted.array(), 0, fitted.position(), UTF_8);
    }

    private static Map<String, Object> body(MetadataPatch patch) {
        Map<String, Object> metadata =
                new HashMap<>(Map.of("annotations", patch.annotations(), "labels", patch.labels()));
        metadata.putAll(patch.preconditions());
        return Map.of("metadata", metadata);
    }

    private static String path(Pod pod) {
        return path(pod.getMetadata().getNamespace(), pod.getMetadata().getName());
    }

    private static String path(String namespace, String name) {
        return "/api/v1/namespaces/" + escape(namespace) + "/pods/" + escape(name);
    }

    private static String path(ResourceClaim claim) {
        return claimPath(claim.getMetadata().getNamespace(), claim.getMetadata().getName());
    }

    private static String claimPath(String namespace, String name) {
        return "/apis/resource.k8s.io/v1/namespaces/" + escape(namespace) + "/resourceclaims/" + escape(name);
    }

    private static String escape(String name) {
        return URLEncoder.encode(name, UTF_8);
    }

    private <T> Optional<T> get(String path, Class<T> type) {
        try {
            return Optional.of(parse(send("GET", path, JSON, null), type));
        } catch (ApiException e) {
            if (e.isNotFound()) {
                return Optional.empty();
            }
            throw e;
        }
    }

    private <T> T parse(byte[] body, Class<T> type) {
        return json.unmarshal(new ByteArrayInputStream(body), type);
    }

    private byte[] send(String method, String path, String contentType, @Nullable Object body) {
        HttpRequest.Builder request =
                http.newHttpRequestBuilder().uri(server + path).timeout(TIMEOUT_SECONDS, TimeUnit.SECONDS);
        if (body != null) {
            request.method(method, contentType, json.asJson(body));
        }
        HttpResponse<byte[]> response;
        try {
            response = http.sendAsync(request.build(), byte[].class).get(2L * TIMEOUT_SECONDS, TimeUnit.SECONDS);
        } catch (ExecutionException | TimeoutException e) {
            throw new ApiException(ApiException.NO_ANSWER, method + " " + path + ": " + ClusterException.describe(e));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new ApiException(ApiException.NO_ANSWER, method + " " + path + ": interrupted");
        }
        if (!response.isSuccessful()) {
            throw new ApiException(response.code(), reason(response));
        }
        return response.body();
    }

    private String reason(HttpResponse<byte[]> response) {
        boolean isStatus =
                requireNonNullElse(response.header("Content-Type"), "").startsWith(JSON);
        String message = isStatus ? parse(response.body(), Status.class).getMessage() : null;
        return requireNonNullElse(message, "HTTP " + response.code());
    }
}
