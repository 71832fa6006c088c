package dev.berth.ledger.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Schema ids from a registry with Confluent's API. It looks a schema up before it registers one, so reading can be enough. */
public final class RegistryCatalog implements SchemaCatalog {
    private static final String MEDIA_TYPE = "application/vnd.schemaregistry.v1+json";
    private static final Duration TIMEOUT = Duration.ofSeconds(15);
    private static final int NO_SUCH_SCHEMA = 40403;
    private static final JsonMapper JSON = new JsonMapper();

    /** {@code authorization} is the value of that header. */
    public record Address(URI url, @Nullable String authorization) {
        @Override
        public String toString() {
            return "the schema registry at " + url;
        }
    }

    private record Answer(int status, JsonNode body) {}

    private final Address address;
    private final HttpClient http = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(TIMEOUT)
            .build();

    public RegistryCatalog(Address address) {
        this.address = address;
    }

    @Override
    public int idOf(String subject, String schema) {
        String path = "/subjects/" + URLEncoder.encode(subject, UTF_8);
        Answer answer = call(path, schema);
        String doing = "look up";
        if (answer.status() == HttpURLConnection.HTTP_NOT_FOUND) {
            answer = call(path + "/versions", schema);
            doing = "register";
        }
        if (!answer.body().path("id").isInt()) {
            throw refusal(
                    answer,
                    doing + " this version's schema for " + subject,
                    doing.equals("register") ? ". `berth schemas` prints what to register in advance" : "");
        }
        return answer.body().path("id").asInt();
    }

    @Override
    public Optional<String> schemaOf(int id) {
        Answer answer = call("/schemas/ids/" + id, null);
        if (answer.body().path("error_code").asInt(0) == NO_SUCH_SCHEMA) {
            return Optional.empty();
        } else if (!answer.body().path("schema").isString()) {
            throw refusal(answer, "give the schema " + id, "");
        }
        return Optional.of(answer.body().path("schema").asString());
    }

    @Override
    public List<Version> versions() {
        return List.of();
    }

    private Unavailable refusal(Answer answer, String doing, String advice) {
        return new Unavailable(address + " would not " + doing + ": HTTP " + answer.status() + " "
                + answer.body().path("message").asString("") + advice);
    }

    private Answer call(String path, @Nullable String schema) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(address.url() + path))
                .timeout(TIMEOUT)
                .header("Accept", MEDIA_TYPE);
        Optional.ofNullable(address.authorization()).ifPresent(value -> request.header("Authorization", value));
        if (schema != null) {
            request.header("Content-Type", MEDIA_TYPE)
                    .POST(HttpRequest.BodyPublishers.ofString(JSON.writeValueAsString(Map.of("schema", schema))));
        }
        try {
            HttpResponse<String> response = http.send(request.build(), HttpResponse.BodyHandlers.ofString());
            boolean isJson =
                    response.headers().firstValue("Content-Type").orElse("").contains("json");
            return new Answer(response.statusCode(), JSON.readTree(isJson ? response.body() : "{}"));
        } catch (IOException | JacksonException e) {
            throw new Unavailable("cannot reach " + address + ": " + e);
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        }
    }
}
