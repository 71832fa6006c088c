package dev.berth.app.differential;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import dev.berth.app.rig.Child;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Tools;
import dev.berth.kube.Pods;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The real kube-scheduler, with an extender that is shown the nodes which passed its filters, and then passes none. */
final class KubeSchedulerOracle implements AutoCloseable {
    private final Map<String, Set<String>> feasible = new ConcurrentHashMap<>();
    private final HttpServer extender;
    private final Child scheduler;

    KubeSchedulerOracle(Path folder, ControlPlane plane, String... flags) throws IOException {
        JsonMapper json = new JsonMapper();
        System.setProperty("sun.net.httpserver.nodelay", "true");
        extender = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        extender.createContext("/filter", exchange -> {
            try (exchange) {
                JsonNode request = json.readTree(exchange.getRequestBody().readAllBytes());
                feasible.put(
                        request.at("/Pod/metadata/uid").asString(),
                        request.path("NodeNames")
                                .valueStream()
                                .map(JsonNode::asString)
                                .collect(Collectors.toSet()));
                byte[] none = "{\"NodeNames\":[]}".getBytes(UTF_8);
                exchange.sendResponseHeaders(200, none.length);
                exchange.getResponseBody().write(none);
            }
        });
        extender.start();
        Path config = Files.writeString(folder.resolve("kube-scheduler.yaml"), """
                apiVersion: kubescheduler.config.k8s.io/v1
                kind: KubeSchedulerConfiguration
                clientConnection: {kubeconfig: "%s", qps: 5000, burst: 5000}
                leaderElection: {leaderElect: false}
                profiles: [{schedulerName: probed, plugins: {postFilter: {disabled: [{name: "*"}]}}}]
                extenders: [{urlPrefix: "http://127.0.0.1:%d", filterVerb: filter, nodeCacheCapable: true}]
                """.formatted(
                        plane.kubeconfig(ControlPlane.User.ADMIN, plane.port()),
                        extender.getAddress().getPort()));
        scheduler = new Child(
                folder,
                Map.of(),
                Stream.concat(
                                Stream.of(
                                        Tools.controlPlane("kube-scheduler"), "--config=" + config, "--secure-port=0"),
                                Stream.of(flags))
                        .toList());
    }

    /** For a pod that has been tried. The extender is not called when no node passes. */
    Set<String> feasible(Pod pod) {
        return feasible.getOrDefault(Pods.uid(pod), Set.of());
    }

    @Override
    public void close() {
        scheduler.close();
        extender.stop(0);
    }
}
