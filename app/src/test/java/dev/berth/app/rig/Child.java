package dev.berth.app.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;

/** A process that a test started, with its output in a file. It does not outlive the JVM. */
public final class Child implements AutoCloseable {
    private static final Set<Process> RUNNING = ConcurrentHashMap.newKeySet();
    private static final Set<Integer> PORTS_GIVEN = ConcurrentHashMap.newKeySet();

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> RUNNING.forEach(Process::destroyForcibly)));
    }

    private final Process process;
    private final Path log;

    public Child(Path folder, Map<String, String> environment, List<?> command) {
        try {
            log = Files.createTempFile(
                    folder, Path.of(command.get(0).toString()).getFileName() + "-", ".log");
            ProcessBuilder builder =
                    new ProcessBuilder(command.stream().map(Object::toString).toList());
            builder.environment()
                    .keySet()
                    .removeIf(name -> name.startsWith("KUBERNETES_") || name.equals("KUBECONFIG"));
            builder.environment().putAll(environment);
            process = builder.redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        RUNNING.add(process);
    }

    /** From below the kernel's ephemeral range, so that no outgoing connection takes it before its server does. */
    public static int freePort() {
        while (true) {
            int port = ThreadLocalRandom.current().nextInt(20_000, 32_000);
            try (ServerSocket probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
                if (PORTS_GIVEN.add(port)) {
                    return probe.getLocalPort();
                }
            } catch (IOException e) {
                PORTS_GIVEN.add(port);
            }
        }
    }

    public String output() {
        try {
            return new String(Files.readAllBytes(log), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public long pid() {
        return process.pid();
    }

    public Duration cpuTime() {
        return process.info().totalCpuDuration().orElseThrow();
    }

    /** Waits for the condition, and fails with the process's output if it dies or takes too long. */
    public void awaitUp(Callable<Boolean> isUp) {
        try {
            Waiting.within(Duration.ofSeconds(90))
                    .ignoreExceptions()
                    .failFast(() -> !process.isAlive())
                    .until(isUp);
        } catch (RuntimeException e) {
            throw new AssertionError("it did not come up:\n" + output(), e);
        }
    }

    public int awaitExit() {
        return process.onExit().orTimeout(90, TimeUnit.SECONDS).join().exitValue();
    }

    /** Sends SIGTERM, and returns the exit status. */
    public int terminate() {
        process.destroy();
        return awaitExit();
    }

    /** Takes a name such as STOP. */
    public void signal(String name) {
        assertThat(new Child(log.getParent(), Map.of(), List.of("bash", "-c", "kill -" + name + " " + pid()))
                        .awaitExit())
                .isZero();
    }

    /** Sends SIGKILL. */
    @Override
    public void close() {
        process.destroyForcibly();
        awaitExit();
        RUNNING.remove(process);
    }
}
