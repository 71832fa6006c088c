package dev.berth.app.rig;

import static java.util.Objects.requireNonNullElse;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/** Finds the outside programs that tests run, and installs those that are missing from conda-forge. */
public final class Tools {
    private static final List<String> CONTROL_PLANE = List.of("kubernetes-server=1.34.3", "etcd");
    private static final List<String> PYTHON =
            List.of("python-confluent-kafka", "fastavro", "httpx", "authlib", "attrs", "cachetools", "certifi");
    private static final String PYTHON_PROBE = "import confluent_kafka.schema_registry.avro";
    private static final Set<String> ANNOUNCED = ConcurrentHashMap.newKeySet();

    private Tools() {}

    /** One of etcd, kube-apiserver, kube-scheduler and kube-controller-manager. */
    public static Path controlPlane(String program) {
        return onPath(program, System.getenv("KUBEBUILDER_ASSETS"))
                .or(() -> onPath(program, System.getenv("PATH")))
                .or(() -> installed("control-plane-1.34.3", CONTROL_PLANE, program))
                .orElseGet(() -> missing(
                        "the tests on a real control plane", program + " is not in KUBEBUILDER_ASSETS or on the path"));
    }

    /** A Python that has Confluent's Kafka client. */
    public static Path confluentPython() {
        return onPath("python3", System.getenv("PATH"))
                .filter(python ->
                        succeeds(List.of(python.toString(), "-c", PYTHON_PROBE), ProcessBuilder.Redirect.DISCARD))
                .or(() -> installed("confluent-python", PYTHON, "python3"))
                .orElseGet(() ->
                        missing("the test with Confluent's deserializer", "python3 has no confluent-kafka[avro]"));
    }

    private static Optional<Path> onPath(String program, String path) {
        return Arrays.stream(requireNonNullElse(path, "").split(File.pathSeparator))
                .filter(folder -> !folder.isEmpty())
                .map(folder -> Path.of(folder, program))
                .filter(Files::isExecutable)
                .findFirst();
    }

    private static synchronized Optional<Path> installed(String name, List<String> packages, String program) {
        Path cache = Path.of(
                requireNonNullElse(System.getenv("XDG_CACHE_HOME"), System.getProperty("user.home") + "/.cache"));
        Path prefix = cache.resolve("berth").resolve(name);
        Path complete = prefix.resolve(".complete");
        Optional<Path> conda = Stream.of("micromamba", "mamba", "conda")
                .flatMap(client -> onPath(client, System.getenv("PATH")).stream())
                .findFirst();
        try {
            if (!Files.exists(complete) && conda.isPresent() && ANNOUNCED.add(name)) {
                System.err.println("Installing " + packages + " from conda-forge into " + prefix);
                org.apache.kafka.common.utils.Utils.delete(prefix.toFile());
                List<String> command =
                        new ArrayList<>(List.of(conda.get().toString(), "create", "-y", "-q", "-p", prefix.toString()));
                command.addAll(List.of("--override-channels", "-c", "conda-forge"));
                command.addAll(packages);
                if (succeeds(command, ProcessBuilder.Redirect.INHERIT)) {
                    Files.createFile(complete);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Files.exists(complete) ? Optional.of(prefix.resolve("bin").resolve(program)) : Optional.empty();
    }

    private static boolean succeeds(List<String> command, ProcessBuilder.Redirect errors) {
        try {
            return new ProcessBuilder(command)
                            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                            .redirectError(errors)
                            .start()
                            .waitFor()
                    == 0;
        } catch (IOException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Path missing(String tests, String why) {
        String message = why + ", and no conda client could install it";
        if ("true".equals(System.getenv("CI"))) {
            throw new AssertionError(message);
        }
        if (ANNOUNCED.add(tests)) {
            System.err.println("!!!!! SKIPPING " + tests + ": " + message + " !!!!!");
        }
        return Assumptions.abort(message);
    }
}
