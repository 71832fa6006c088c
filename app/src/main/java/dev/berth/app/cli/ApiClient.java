package dev.berth.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.berth.app.Failure;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Reads whole lists from the HTTP API. */
final class ApiClient {

    private static final int CONNECT_MILLIS = 5_000;
    private static final int READ_MILLIS = 30_000;

    /** An increment begins only when the server has read past all that came before. */
    private static final int STREAM_MILLIS = 30 * 60_000;

    private final JsonMapper json = new JsonMapper();
    private final URI server;

    private ApiClient(URI server) {
        this.server = server;
    }

    /** Takes the value of --server. */
    static ApiClient at(CommandSpec command, String server) {
        String invalid = "--server must be a URL such as http://127.0.0.1:8470, not \"" + server + "\"";
        try {
            URI uri = new URI((server.contains("://") ? server : "http://" + server).replaceFirst("/+$", ""));
            if (uri.getHost() == null
                    || uri.getPort() > 65535
                    || uri.getQuery() != null
                    || !uri.getScheme().matches("(?i)https?")) {
                throw new ParameterException(command.commandLine(), invalid);
            }
            return new ApiClient(uri);
        } catch (URISyntaxException e) {
            throw new ParameterException(command.commandLine(), invalid, e);
        }
    }

    /** The first page, with the items of all pages. */
    JsonNode list(String name, Map<String, @Nullable String> filters) {
        Map<String, @Nullable String> query = new TreeMap<>(filters);
        query.put("limit", "1000");
        ObjectNode whole = (ObjectNode) get("/api/v1/" + name, query);
        for (String next = whole.path("next").stringValue(null); next != null; ) {
            query.put("next", next);
            JsonNode page = get("/api/v1/" + name, query);
            page.path("items").forEach(whole.withArrayProperty("items")::add);
            next = page.path("next").stringValue(null);
        }
        return whole.without("next");
    }

    interface Reader {
        void read(InputStream body) throws IOException;
    }

    void stream(String name, Map<String, @Nullable String> query, Reader reader) {
        request("/api/v1/" + name, query, STREAM_MILLIS, reader);
    }

    private JsonNode get(String path, Map<String, @Nullable String> query) {
        List<JsonNode> answer = new ArrayList<>();
        request(path, query, READ_MILLIS, body -> answer.add(json.readTree(body)));
        if (!answer.get(0).path("items").isArray()) {
            throw new Failure(notBerth());
        }
        return answer.get(0);
    }

    private String notBerth() {
        return server + " does not answer as Berth's API does";
    }

    private void request(String path, Map<String, @Nullable String> query, int patienceMillis, Reader reader) {
        StringJoiner url = new StringJoiner("&", server + path + "?", "");
        query.forEach((key, value) -> {
            if (value != null) {
                url.add(key + "=" + URLEncoder.encode(value, UTF_8));
            }
        });

        try {
            // It starts in a tenth of the time that java.net.http takes, which sets up TLS even for plain HTTP.
            HttpURLConnection http =
                    (HttpURLConnection) URI.create(url.toString()).toURL().openConnection();
            http.setConnectTimeout(CONNECT_MILLIS);
            http.setReadTimeout(patienceMillis);
            boolean succeeded = http.getResponseCode() == HttpURLConnection.HTTP_OK;
            try (InputStream body = succeeded
                    ? http.getInputStream()
                    : requireNonNullElse(http.getErrorStream(), InputStream.nullInputStream())) {
                if (!succeeded) {
                    throw new Failure(json.readTree(body).path("detail").stringValue(notBerth()));
                }
                reader.read(body);
            }
        } catch (JacksonException e) {
            throw new Failure(notBerth(), e);
        } catch (IOException e) {
            throw new Failure(
                    "cannot reach Berth at " + server + ": " + e.getMessage()
                            + ". Start `berth run` or `berth demo`, or give --server",
                    e);
        }
    }
}
