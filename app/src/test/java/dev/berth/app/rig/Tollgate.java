package dev.berth.app.rig;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Base64;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** An admission webhook that sees Berth's writes to claims and its Bindings, and can hold one up or refuse it. */
public final class Tollgate implements AutoCloseable {
    public enum Ruling {
        ALLOW,
        REFUSE,

        /** The write is never answered, and so never takes effect. */
        HOLD
    }

    /** {@code step} is mark, allocate, deallocate or bind. */
    public record Write(String step, String name) {}

    private final ControlPlane plane;
    private final TlsServer server;
    private final HasMetadata registration;
    private final Set<Write> held = ConcurrentHashMap.newKeySet();
    private volatile Function<Write, Ruling> rule = write -> Ruling.ALLOW;

    public Tollgate(ControlPlane plane, String namespace) throws IOException {
        this.plane = plane;
        JsonMapper json = new JsonMapper();
        server = new TlsServer(
                plane,
                http -> http.requestHandler(call -> call.bodyHandler(body -> {
                    JsonNode request = json.readTree(body.toString()).path("request");
                    String step = switch (request.path("subResource").asString("")) {
                        case "binding" -> "bind";
                        case "status" -> request.at("/object/status/allocation").isObject() ? "allocate" : "deallocate";
                        default -> "mark";
                    };
                    Write write = new Write(step, request.path("name").asString());
                    Ruling ruling = rule.apply(write);
                    if (ruling == Ruling.HOLD) {
                        held.add(write);
                        return;
                    }
                    Map<String, Object> response =
                            Map.of("uid", request.path("uid").asString(), "allowed", ruling == Ruling.ALLOW);
                    call.response()
                            .putHeader("Content-Type", "application/json")
                            .end(json.writeValueAsString(Map.of(
                                    "apiVersion",
                                    "admission.k8s.io/v1",
                                    "kind",
                                    "AdmissionReview",
                                    "response",
                                    response)));
                })));
        registration = plane.apply("""
                apiVersion: admissionregistration.k8s.io/v1
                kind: ValidatingWebhookConfiguration
                metadata: {name: tollgate}
                webhooks:
                - name: tollgate.example.com
                  admissionReviewVersions: [v1]
                  sideEffects: None
                  timeoutSeconds: 30
                  clientConfig: {url: "https://127.0.0.1:%d", caBundle: %s}
                  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
                  matchConditions: [{name: berth, expression: "request.userInfo.username.endsWith(':berth')"}]
                  rules:
                  - {apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [UPDATE], resources: [resourceclaims, resourceclaims/status]}
                  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}
                """.formatted(
                                server.port(),
                                Base64.getEncoder().encodeToString(Files.readAllBytes(plane.certificate())),
                                namespace))
                .get(0);
    }

    public void rule(Function<Write, Ruling> next) {
        rule = next;
    }

    public Set<Write> held() {
        return held;
    }

    /** The API server takes a moment to pick a new webhook up. */
    public void awaitInForce(Scene scene) {
        Set<Write> seen = ConcurrentHashMap.newKeySet();
        rule(write -> {
            seen.add(write);
            return Ruling.ALLOW;
        });
        Waiting.eventually(() -> {
            scene.settle();
            assertThat(seen).isNotEmpty();
        });
    }

    @Override
    public void close() {
        plane.admin().resource(registration).delete();
        server.close();
    }
}
