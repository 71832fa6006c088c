package dev.berth.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.Child;
import dev.berth.app.rig.ControlPlane;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** What stops {@code berth run} from starting gets one line that names the cause. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class StartUpIT {
    private Path folder;
    private ControlPlane plane;

    @BeforeAll
    void start(@TempDir Path shared) throws Exception {
        folder = shared;
        plane = new ControlPlane(folder);
    }

    @AfterAll
    void stop() {
        if (plane != null) {
            plane.close();
        }
    }

    private Path kubeconfig(ControlPlane.User user) {
        return plane.kubeconfig(user, plane.port());
    }

    private Child run(Object... arguments) throws IOException {
        Map<String, String> environment = Map.of(
                "BERTH_KUBECONFIG", kubeconfig(ControlPlane.User.BERTH).toString(),
                "BERTH_DATA_DIR", Files.createTempDirectory(folder, "data").toString(),
                "BERTH_PORT", "0");
        return BerthProcess.run(
                folder,
                environment,
                Stream.concat(Stream.of("run"), Stream.of(arguments)).toArray());
    }

    private static void assertRefused(Child child, int status, String... parts) {
        assertThat(child.awaitExit()).as(child.output()).isEqualTo(status);
        assertThat(child.output().lines().filter(line -> !line.startsWith("See `") && !line.contains(" INFO ")))
                .singleElement()
                .asString()
                .startsWith("berth: ")
                .contains(parts);
    }

    @Test
    void anUnreachableApiServer() throws IOException {
        int port = Child.freePort();

        assertRefused(
                run("--kubeconfig", plane.kubeconfig(ControlPlane.User.BERTH, port)),
                1,
                "cannot reach",
                "127.0.0.1:" + port,
                "refused");
    }

    @Test
    void missingPermissions() throws IOException {
        assertRefused(
                run("--kubeconfig", kubeconfig(ControlPlane.User.NOBODY)),
                1,
                "list, watch pods",
                "create pods/binding");
        assertRefused(
                run("--kubeconfig", kubeconfig(ControlPlane.User.ADMIN), "--lease-namespace", "typo"),
                1,
                "Lease typo/berth.berth",
                "not found");
        assertRefused(
                run("--scheduler-name", "other"),
                1,
                "get, patch leases.coordination.k8s.io named berth.other in kube-system");
    }

    @Test
    void busyPorts() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            assertRefused(
                    run("--port", taken.getLocalPort()), 1, "127.0.0.1:" + taken.getLocalPort(), "in use", "--port");
            assertRefused(
                    run("--kafka-port", taken.getLocalPort()),
                    1,
                    "127.0.0.1:" + taken.getLocalPort(),
                    "in use",
                    "--kafka-port");
        }
    }

    @Test
    void badUsage() throws IOException {
        assertRefused(run("--context", "elsewhere"), 2, "no context named \"elsewhere\"");
        assertRefused(run("--kubeconfig", folder.resolve("absent")), 2, "absent is not a file");
        assertRefused(
                run("--kubeconfig", Files.writeString(folder.resolve("broken"), "users: [secret")),
                2,
                "broken cannot be read");
        assertRefused(run("--listen", "0.0.0.0"), 2, "loopback");
        assertRefused(run("--partitions", "0"), 2, "--partitions");
    }

    @Test
    void aFolderOfANewerFormat() throws IOException {
        Path data = Files.createTempDirectory(folder, "newer");
        Files.writeString(data.resolve("berth.properties"), "format=2\nid=x\n");

        assertRefused(run("--data-dir", data), 1, "has format 2");
    }

    @Test
    void aFolderServesOneProcessAndANameOneCluster() throws Exception {
        try (BerthProcess berth =
                new BerthProcess(folder, "run", "--kubeconfig", kubeconfig(ControlPlane.User.BERTH)).start()) {
            assertRefused(
                    run("--data-dir", berth.dataDir()),
                    1,
                    berth.dataDir().toString(),
                    "in use by another Berth process");
            assertThat(berth.get("/readyz").statusCode()).isEqualTo(200);

            assertThat(berth.child().terminate()).isZero();
            assertThat(berth.child().output().lines())
                    .allMatch(line -> line.contains(" INFO "))
                    .last()
                    .asString()
                    .endsWith("Stopped");
            assertThat(plane.admin()
                            .leases()
                            .inNamespace("kube-system")
                            .withName("berth.berth")
                            .require()
                            .getSpec()
                            .getLeaseDurationSeconds())
                    .as("a Lease that is given up expires at once")
                    .isOne();

            try (ControlPlane another = new ControlPlane(folder)) {
                Path sameContextName = another.kubeconfig(ControlPlane.User.BERTH, another.port());
                assertRefused(
                        run("--data-dir", berth.dataDir(), "--kubeconfig", sameContextName),
                        1,
                        "the name \"test\" belongs to",
                        "--cluster");
            }
        }
    }
}
