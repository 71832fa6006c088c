package dev.berth.scheduler.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.kube.Remit;
import dev.berth.kube.client.ClusterException;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.StatusBuilder;
import io.fabric8.kubernetes.api.model.admission.v1.AdmissionResponse;
import io.fabric8.kubernetes.api.model.admission.v1.AdmissionReview;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.fabric8.zjsonpatch.JsonDiff;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.net.PemKeyCertOptions;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Base64;
import java.util.concurrent.CompletionException;
import tools.jackson.databind.JsonNode;

/** Answers the API server's admission reviews over TLS. It holds no state and gives nothing away, so it needs no login. */
public final class WebhookServer implements AutoCloseable {
    public static final String PATH = "/mutate";

    /** Twice the 3 MiB that the API server accepts of a request. */
    private static final int BODY_BYTES_MAX = 6 << 20;

    private static final int IDLE_SECONDS = 120;

    private final KubernetesSerialization json = new KubernetesSerialization();
    private final Admission admission;
    private final Vertx vertx = Vertx.vertx(new VertxOptions()
            .setEventLoopPoolSize(1)
            .setFileSystemOptions(
                    new FileSystemOptions().setFileCachingEnabled(false).setClassPathResolvingEnabled(false)));
    private final int port;

    /** Throws {@link IOException} if the files cannot be used or the port cannot be had. */
    public WebhookServer(Remit remit, InetSocketAddress address, Path certificate, Path key) throws IOException {
        admission = new Admission(remit);
        HttpServerOptions options = new HttpServerOptions()
                .setSsl(true)
                .setIdleTimeout(IDLE_SECONDS)
                .setKeyCertOptions(new PemKeyCertOptions()
                        .setCertPath(certificate.toString())
                        .setKeyPath(key.toString()));
        try {
            port = vertx.createHttpServer(options)
                    .requestHandler(this::receive)
                    .listen(address.getPort(), address.getAddress().getHostAddress())
                    .toCompletionStage()
                    .toCompletableFuture()
                    .join()
                    .actualPort();
        } catch (CompletionException e) {
            close();
            throw new IOException(ClusterException.describe(e), e);
        }
    }

    public int port() {
        return port;
    }

    @Override
    public void close() {
        vertx.close().toCompletionStage().toCompletableFuture().join();
    }

    private void receive(HttpServerRequest request) {
        Buffer body = Buffer.buffer();
        request.handler(chunk -> {
            if (body.length() + chunk.length() <= BODY_BYTES_MAX) {
                body.appendBuffer(chunk);
            } else if (!request.response().ended()) {
                request.response()
                        .setStatusCode(HttpURLConnection.HTTP_ENTITY_TOO_LARGE)
                        .end("a review is at most 6 MiB\n");
            }
        });
        request.endHandler(end -> {
            if (!request.response().ended()) {
                answer(request, body.toString(UTF_8));
            }
        });
    }

    private void answer(HttpServerRequest request, String body) {
        try {
            JsonNode review = json.unmarshal(body, JsonNode.class).required("request");
            AdmissionReview reply = new AdmissionReview();
            reply.setResponse(respond(
                    review.required("uid").asString(), json.convertValue(review.required("object"), Pod.class)));
            request.response().putHeader("Content-Type", "application/json").end(json.asJson(reply));
        } catch (RuntimeException e) {
            request.response()
                    .setStatusCode(HttpURLConnection.HTTP_BAD_REQUEST)
                    .end("not an AdmissionReview of a Pod\n");
        }
    }

    private AdmissionResponse respond(String uid, Pod pod) {
        JsonNode before = json.convertValue(pod, JsonNode.class);
        Admission.Ruling ruling = admission.review(pod);
        AdmissionResponse response = new AdmissionResponse();
        response.setUid(uid);
        response.setWarnings(ruling.warnings());
        response.setAllowed(ruling.refusals().isEmpty());
        if (ruling.refusals().isEmpty()) {
            JsonNode patch = JsonDiff.asJson(before, json.convertValue(pod, JsonNode.class));
            response.setPatchType("JSONPatch");
            response.setPatch(
                    Base64.getEncoder().encodeToString(patch.toString().getBytes(UTF_8)));
        } else {
            response.setStatus(new StatusBuilder()
                    .withCode(HttpURLConnection.HTTP_FORBIDDEN)
                    .withMessage(String.join("; ", ruling.refusals()))
                    .build());
        }
        return response;
    }
}
