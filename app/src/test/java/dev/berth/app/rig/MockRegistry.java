package dev.berth.app.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import tools.jackson.databind.json.JsonMapper;

/** The three calls of a schema registry that Berth makes. The user writer may register, and reader may not. */
public final class MockRegistry implements AutoCloseable {
    private static final int FIRST_ID = 700;

    private final JsonMapper json = new JsonMapper();
    private final List<List<String>> registered = new CopyOnWriteArrayList<>();
    private final com.sun.net.httpserver.HttpServer server;

    public MockRegistry() throws IOException {
        server =
                com.sun.net.httpserver.HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", call -> {
            String user = new String(
                    Base64.getDecoder()
                            .decode(requireNonNullElse(call.getRequestHeaders().getFirst("Authorization"), "")
                                    .replace("Basic ", "")),
                    UTF_8);
            String schema = json.readTree(call.getRequestBody()).path("schema").asString("");
            Map<String, Object> answer =
                    answer(user, call.getRequestURI().getPath().split("/", -1), schema);
            byte[] body = json.writeValueAsBytes(answer);
            call.getResponseHeaders().add("Content-Type", "application/vnd.schemaregistry.v1+json");
            call.sendResponseHeaders((int) answer.getOrDefault("error_code", 20000) / 100, body.length);
            call.getResponseBody().write(body);
            call.close();
        });
        server.start();
    }

    public String url() {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    public void register(String subject, String schema) {
        registered.add(List.of(subject, schema));
    }

    @Override
    public void close() {
        server.stop(0);
    }

    private Map<String, Object> answer(String user, String[] path, String schema) {
        if (!Set.of("writer:secret", "reader:secret").contains(user)) {
            return Map.of("error_code", 40101, "message", "Unauthorized");
        } else if (path[1].equals("schemas")) {
            int index = Integer.parseInt(path[3]) - FIRST_ID;
            return index >= 0 && index < registered.size()
                    ? Map.of("schema", registered.get(index).get(1))
                    : Map.of("error_code", 40403, "message", "Schema not found");
        } else if (path.length > 3) {
            if (!user.startsWith("writer")) {
                return Map.of("error_code", 40301, "message", "User is denied operation Write");
            }
            register(path[2], schema);
        }
        int index = registered.indexOf(List.of(path[2], schema));
        return index < 0 ? Map.of("error_code", 40401, "message", "Subject not found") : Map.of("id", FIRST_ID + index);
    }
}
