package dev.berth.app.rig;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.ledger.Kafka;
import dev.berth.ledger.Log;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Topic;
import dev.berth.ledger.wire.Codec;
import dev.berth.ledger.wire.Codecs;
import dev.berth.schemas.EventBatch;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** {@code ./berth} as a user starts it, on one data folder and one pair of ports through any number of restarts. */
public final class BerthProcess implements AutoCloseable {
    public static final Path LAUNCHER =
            Path.of(System.getProperty("berth.launcher")).toAbsolutePath().normalize();
    public static final Path ROOT = LAUNCHER.getParent();

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final JsonMapper JSON = new JsonMapper();

    private final Path folder;
    private final List<Object> command;
    private final int port = Child.freePort();
    private final int kafkaPort = Child.freePort();
    private Child child;

    /** Not started yet. */
    public BerthProcess(Path parent, Object... arguments) throws IOException {
        folder = Files.createTempDirectory(parent, "berth ");
        command = new ArrayList<>(List.of(LAUNCHER));
        command.addAll(List.of(arguments));
        command.addAll(List.of("--data-dir", dataDir(), "--port", port, "--kafka-port", kafkaPort));
    }

    /** Runs a command that ends by itself, and waits for it. */
    public static Child run(Path folder, Map<String, String> environment, Object... arguments) {
        Child child = new Child(
                folder,
                environment,
                Stream.concat(Stream.of(LAUNCHER), Stream.of(arguments)).toList());
        child.awaitExit();
        return child;
    }

    public BerthProcess launch() {
        child = new Child(folder, Map.of(), command);
        return this;
    }

    public BerthProcess start() {
        return launch().awaitReady();
    }

    public BerthProcess awaitReady() {
        child.awaitUp(() -> get("/readyz").statusCode() == 200);
        return this;
    }

    /** Stops it with SIGTERM, which must be a clean stop, and starts it again. */
    public void restart() {
        assertThat(child.terminate()).as(child.output()).isZero();
        start();
    }

    public Child child() {
        return child;
    }

    public Path dataDir() {
        return folder.resolve("data");
    }

    public int port() {
        return port;
    }

    public String url() {
        return "http://127.0.0.1:" + port;
    }

    public Kafka kafka() {
        return Kafka.at("127.0.0.1:" + kafkaPort);
    }

    public HttpResponse<String> get(String path) {
        return send(HttpRequest.newBuilder(URI.create(url() + path)).build());
    }

    public HttpResponse<String> send(HttpRequest request) {
        return HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join();
    }

    /** Every page of a list such as {@code devices?node=n1}. */
    public List<JsonNode> list(String query) {
        List<JsonNode> items = new ArrayList<>();
        String next = "";
        while (next != null) {
            HttpResponse<String> response =
                    get("/api/v1/" + query + (query.contains("?") ? "&" : "?") + "next=" + next);
            assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
            JsonNode page = JSON.readTree(response.body());
            page.path("items").forEach(items::add);
            next = page.path("next").stringValue(null);
        }
        return items;
    }

    public double metric(String name) {
        return get("/metrics")
                .body()
                .lines()
                .filter(line -> line.startsWith(name + "{") || line.startsWith(name + " "))
                .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
                .findFirst()
                .orElseThrow(() -> new AssertionError("no metric " + name));
    }

    /** The whole permanent log. */
    public List<Object> events() {
        Codec<EventBatch> codec = Codecs.of(Log.open(kafka(), 1, null)).events();
        List<Object> events = new ArrayList<>();
        Reading.whole(
                kafka(),
                Topic.EVENTS,
                record -> events.addAll(codec.decode(record.value()).getEvents()));
        return events;
    }

    @Override
    public void close() {
        if (child != null) {
            child.close();
        }
    }
}
