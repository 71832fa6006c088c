package dev.berth.app.cli;

import dev.berth.app.Pipeline;
import dev.berth.app.Role;
import dev.berth.app.Storage;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.Set;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options that {@code run} and {@code demo} share. */
final class ServerOptions {
    static final int PORT_MAX = 65535;

    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--listen",
            paramLabel = "ADDR",
            defaultValue = "127.0.0.1",
            description = "Loopback address of the HTTP API (default: 127.0.0.1).")
    InetAddress listen;

    @Option(
            names = "--port",
            paramLabel = "P",
            defaultValue = "8470",
            description = "Port of the HTTP API (default: 8470).")
    int port;

    void validate() {
        require(listen.isLoopbackAddress(), "--listen must be a loopback address, because the API has no login yet");
        require(port >= 0 && port <= PORT_MAX, "--port must be from 0 to " + PORT_MAX);
    }

    Pipeline.Settings settings(Set<Role> roles, Path dataDir, Storage storage) {
        String address = listen instanceof Inet6Address ? "::1" : listen.getHostAddress();
        return new Pipeline.Settings(roles, dataDir, address, port, storage);
    }

    void require(boolean condition, String message) {
        Berth.require(command, condition, message);
    }
}
