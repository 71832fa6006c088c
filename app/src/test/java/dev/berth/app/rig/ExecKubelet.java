package dev.berth.app.rig;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.Node;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.ServerWebSocket;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The exec endpoint of a kubelet, which answers each command from a script. The real API server stands in front of it. */
public final class ExecKubelet implements AutoCloseable {
    private static final byte OUTPUT = 1;
    private static final byte STATUS = 3;

    private final ControlPlane plane;
    private final TlsServer server;
    private final Map<String, String> outputs = new ConcurrentHashMap<>();

    public ExecKubelet(ControlPlane plane) {
        this.plane = plane;
        server = new TlsServer(plane, http -> http.webSocketHandler(this::answer));
    }

    public void serve(Node node) {
        plane.merge(
                node,
                "status",
                "{\"status\":{\"addresses\":[{\"type\":\"InternalIP\",\"address\":\"127.0.0.1\"}],\"daemonEndpoints\":{\"kubeletEndpoint\":{\"Port\":"
                        + server.port() + "}}}}");
    }

    /** A program that has no output here fails. */
    public void prints(String pod, String program, String output) {
        outputs.put(pod + " " + program, output);
    }

    @Override
    public void close() {
        server.close();
    }

    /** The path is /exec/NAMESPACE/POD/CONTAINER. Each message begins with the number of its channel. */
    private void answer(ServerWebSocket socket) {
        String output = outputs.get(
                socket.path().split("/")[3] + " " + socket.query().replaceFirst(".*?command=([^&]*).*", "$1"));
        socket.writeBinaryMessage(Buffer.buffer().appendByte(OUTPUT).appendString(requireNonNullElse(output, "")));
        String status = output != null
                ? "{\"status\":\"Success\"}"
                : "{\"status\":\"Failure\",\"reason\":\"NonZeroExitCode\",\"details\":{\"causes\":[{\"reason\":\"ExitCode\",\"message\":\"1\"}]}}";
        socket.writeBinaryMessage(Buffer.buffer().appendByte(STATUS).appendString(status))
                .onComplete(sent -> socket.close());
    }
}
