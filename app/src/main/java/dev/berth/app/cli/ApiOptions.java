package dev.berth.app.cli;

import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** Which running Berth a command asks. */
final class ApiOptions {
    @Spec(Spec.Target.MIXEE)
    CommandSpec command;

    @Option(
            names = "--server",
            paramLabel = "URL",
            defaultValue = "http://127.0.0.1:8470",
            description = "Berth's API (default: ${DEFAULT-VALUE}).")
    String server;

    ApiClient client() {
        return ApiClient.at(command, server);
    }
}
