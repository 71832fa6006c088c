package dev.berth.app;

import static dev.berth.app.rig.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.Child;
import dev.berth.app.rig.Tools;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.Placed;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The demo, and through it the HTTP API, the CLI and the log as outside readers see them. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DemoIT {
    private final JsonMapper json = new JsonMapper();
    private Path folder;
    private BerthProcess demo;

    @BeforeAll
    void start(@TempDir Path shared) throws IOException {
        folder = shared;
        demo = new BerthProcess(folder, "demo").start();
        eventually(() -> assertThat(demo.child().output()).contains(demo.url(), "placed", "freed"));
    }

    @AfterAll
    void stop() {
        assertThat(demo.child().terminate()).as(demo.child().output()).isZero();
    }

    private Child cli(Object... arguments) {
        return BerthProcess.run(folder, Map.of("BERTH_SERVER", demo.url()), arguments);
    }

    @Test
    void listsHaveTheirFieldsAndPageWithoutLossOrRepeats() {
        JsonNode cluster = demo.list("clusters").get(0);
        assertThat(cluster.path("devices").asInt()).isEqualTo(44);
        assertThat(Instant.parse(cluster.path("lastSeen").asString())).isBefore(Instant.now());

        List<JsonNode> devices = demo.list("devices?cluster=demo&limit=5");
        assertThat(devices)
                .extracting(device -> device.path("id").asString())
                .hasSize(44)
                .doesNotHaveDuplicates();
        assertThat(devices.get(0).propertyNames())
                .contains(
                        "cluster",
                        "node",
                        "id",
                        "model",
                        "identified",
                        "healthy",
                        "reasons",
                        "memoryMiB",
                        "memoryUsedMiB",
                        "coresUsed");
        assertThat(demo.list("devices?node=t4-1&limit=3")).hasSize(4);
        eventually(() -> assertThat(demo.list("allocations?node=h100-1"))
                .anyMatch(item ->
                        item.path("bound").asBoolean() && item.path("claims").size() == 1));

        List<JsonNode> allocations = demo.list("allocations?namespace=research&limit=2");
        assertThat(allocations)
                .isNotEmpty()
                .allMatch(item -> item.path("namespace").asString().equals("research"));
        assertThat(allocations.get(0).propertyNames()).contains("cluster", "pod", "uid", "node", "since", "devices");
        assertThat(allocations.get(0).path("devices").get(0).propertyNames())
                .containsExactly("id", "memoryMiB", "cores");
        eventually(() -> assertThat(demo.list("allocations?device=GPU-a10-1-0"))
                .isNotEmpty()
                .allMatch(item -> item.path("devices").toString().contains("\"GPU-a10-1-0\"")));
    }

    @ParameterizedTest
    @CsvSource({
        "devices?limit=1001, 400, limit",
        "devices?limit=x, 400, limit",
        "devices?next=***, 400, next",
        "devices?nodes=a, 400, nodes",
        "allocations?at=2027-01-01T00:00:00Z, 400, at",
        "devices?cluster=nowhere, 404, nowhere",
        "nothing, 404, nothing"
    })
    void aBadRequestGetsAProblemDocument(String query, int status, String subject) {
        HttpResponse<String> response = demo.get("/api/v1/" + query);

        assertThat(response.statusCode()).isEqualTo(status);
        assertThat(response.headers().firstValue("Content-Type").orElseThrow()).startsWith("application/problem+json");
        assertThat(json.readTree(response.body()).path("detail").asString()).contains(subject);
    }

    @Test
    void nothingCanBeWrittenAndNoOtherHostNameIsServed() throws IOException {
        Function<String, HttpResponse<String>> post =
                path -> demo.send(HttpRequest.newBuilder(URI.create(demo.url() + path))
                        .POST(HttpRequest.BodyPublishers.ofString("{}"))
                        .build());
        assertThat(post.apply("/api/v1/devices").statusCode()).isEqualTo(405);
        assertThat(post.apply("/registry/subjects/x/versions").body()).contains("42205");
        assertThat(demo.get("/registry/schemas/ids/999").body()).contains("40403");
        assertThat(json.readTree(demo.get("/registry/subjects/berth.events-value/versions/latest")
                                .body())
                        .path("schema")
                        .asString())
                .isEqualTo(EventBatch.getClassSchema().toString());

        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), demo.port())) {
            socket.getOutputStream()
                    .write("GET /api/v1/devices HTTP/1.0\r\nHost: rebound.example\r\n\r\n".getBytes(UTF_8));
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .contains(" 403 ")
                    .doesNotContain("GPU-");
        }
    }

    @Test
    void theCliPrintsTablesJsonAndCsv() {
        assertThat(cli("devices").output().lines())
                .hasSize(45)
                .first()
                .asString()
                .startsWith("CLUSTER  NODE");
        assertThat(json.readTree(cli("devices", "--node", "a10-1", "-o", "JSON").output())
                        .path("items"))
                .hasSize(4);
        assertThat(cli("allocations", "-o", "csv").output())
                .startsWith("cluster,namespace,pod,uid,")
                .contains("\ndemo,");
        assertThat(cli("allocations", "-n", "nobody").output()).isEqualTo("No allocations found.\n");

        assertThat(cli("devices", "-o", "xml").awaitExit()).isEqualTo(2);
        Child unreachable = cli("devices", "--server", "127.0.0.1:" + Child.freePort());
        assertThat(unreachable.awaitExit()).isOne();
        assertThat(unreachable.output())
                .startsWith("berth: cannot reach Berth at")
                .hasLineCount(1);
    }

    @Test
    void confluentsPythonDeserializerReadsTheLogAndConfirmsItsHashChain() throws Exception {
        Path python = Tools.confluentPython();
        int eventsBefore = demo.events().size();
        List<Object> command = List.of(
                python,
                BerthProcess.ROOT.resolve("examples/read_events.py"),
                demo.kafka().bootstrapServers(),
                demo.url() + "/registry");

        try (Child reader = new Child(folder, Map.of(), command)) {
            assertThat(reader.awaitExit()).as(reader.output()).isZero();
            List<JsonNode> read = reader.output().lines().map(json::readTree).toList();
            List<Object> written = demo.events();

            assertThat(read).hasSizeGreaterThanOrEqualTo(eventsBefore);
            for (int i = 0; i < read.size(); i++) {
                assertThat(read.get(i).path("sequence").asInt()).isEqualTo(i + 1);
                assertThat(read.get(i).path("type").asString())
                        .isEqualTo(written.get(i).getClass().getSimpleName());
                if (written.get(i) instanceof Placed placed) {
                    assertThat(read.get(i).at("/event/holding/node").asString())
                            .isEqualTo(placed.getHolding().getNode());
                }
            }
        }
    }
}
