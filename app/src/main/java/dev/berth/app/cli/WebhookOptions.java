package dev.berth.app.cli;

import static java.util.Objects.requireNonNull;

import dev.berth.app.Failure;
import dev.berth.kube.Remit;
import dev.berth.scheduler.webhook.WebhookServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Where the webhook role listens, and as whom. */
final class WebhookOptions {
    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--webhook-listen",
            paramLabel = "ADDR",
            defaultValue = "127.0.0.1",
            description = "Address of the webhook (default: 127.0.0.1).")
    InetAddress listen;

    @Option(
            names = "--webhook-port",
            paramLabel = "P",
            defaultValue = "8443",
            description = "Port of the webhook (default: 8443).")
    int port;

    @Option(names = "--webhook-cert", paramLabel = "F", description = "The webhook's certificate, in PEM.")
    @Nullable
    Path certificate;

    @Option(names = "--webhook-key", paramLabel = "F", description = "Its private key, in PEM.")
    @Nullable
    Path key;

    void validate() {
        Berth.require(command, port >= 0 && port <= 65535, "--webhook-port must be from 0 to 65535");
        Berth.require(
                command, certificate != null && key != null, "the webhook role needs --webhook-cert and --webhook-key");
        Stream.of(certificate, key)
                .forEach(file ->
                        Berth.require(command, Files.isReadable(requireNonNull(file)), file + " cannot be read"));
    }

    WebhookServer start(Remit remit) {
        try {
            return new WebhookServer(
                    remit, new InetSocketAddress(listen, port), requireNonNull(certificate), requireNonNull(key));
        } catch (IOException e) {
            throw new Failure(
                    "cannot serve the webhook on " + listen.getHostAddress() + ":" + port + " with " + certificate
                            + ": " + e.getMessage(),
                    e);
        }
    }
}
