package dev.berth.app.rig;

import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.net.PemKeyCertOptions;
import java.util.function.UnaryOperator;

/** A server on loopback for the API server to call, with the API server's own certificate. */
public final class TlsServer implements AutoCloseable {
    private final Vertx vertx = Vertx.vertx();
    private final int port;

    public TlsServer(ControlPlane plane, UnaryOperator<HttpServer> handlers) {
        HttpServerOptions options = new HttpServerOptions()
                .setSsl(true)
                .addWebSocketSubProtocol("v4.channel.k8s.io")
                .setKeyCertOptions(new PemKeyCertOptions()
                        .setCertPath(plane.certificate().toString())
                        .setKeyPath(plane.certificate()
                                .resolveSibling("apiserver.key")
                                .toString()));
        port = handlers.apply(vertx.createHttpServer(options))
                .listen(0, "127.0.0.1")
                .toCompletionStage()
                .toCompletableFuture()
                .join()
                .actualPort();
    }

    public int port() {
        return port;
    }

    @Override
    public void close() {
        vertx.close().toCompletionStage().toCompletableFuture().join();
    }
}
