package dev.berth.app.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.client.Kubeconfig;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/** A real etcd and kube-apiserver on loopback, with Berth's RBAC applied. It has no kubelets, and controllers only if asked. */
public final class ControlPlane implements AutoCloseable {
    /** For the API server and kube-scheduler alike. */
    public static final String DRA_GATES =
            "--feature-gates=DRAPartitionableDevices=true,DRADeviceTaints=true,DRADeviceBindingConditions=true,DRAConsumableCapacity=true";

    /** kube-scheduler does not start without these, if device taints are on. */
    public static final String TAINT_RULES = "--runtime-config=resource.k8s.io/v1alpha3=true";

    /** Who a kubeconfig speaks for. */
    public enum User {
        ADMIN("admin,1,system:masters"),
        BERTH("system:serviceaccount:berth:berth,2,system:serviceaccounts"),
        NOBODY("nobody,3"),
        READER("reader,4");

        private final String identity;
        private final String token = UUID.randomUUID().toString();

        User(String identity) {
            this.identity = identity;
        }
    }

    private final Path folder;
    private final int etcdPort = Child.freePort();
    private final int port = Child.freePort();
    private final List<Object> etcdCommand;
    private Child etcd;
    private final List<Object> command;
    private final List<Child> controllers = new ArrayList<>();
    private Child apiServer;
    private final KubernetesClient admin;

    public ControlPlane(Path parent, String... extraFlags) throws Exception {
        Path etcdProgram = Tools.controlPlane("etcd");
        Path apiServerProgram = Tools.controlPlane("kube-apiserver");
        folder = Files.createTempDirectory(parent, "control-plane-");
        String etcdUrl = "http://127.0.0.1:" + etcdPort;
        String peerUrl = "http://127.0.0.1:" + Child.freePort();
        etcdCommand = List.of(
                etcdProgram,
                "--data-dir=" + folder.resolve("etcd"),
                "--listen-client-urls=" + etcdUrl,
                "--advertise-client-urls=" + etcdUrl,
                "--listen-peer-urls=" + peerUrl,
                "--initial-advertise-peer-urls=" + peerUrl,
                "--initial-cluster=default=" + peerUrl);
        etcd = new Child(folder, Map.of(), etcdCommand);
        Path tokens = Files.write(
                folder.resolve("tokens.csv"),
                Stream.of(User.values())
                        .map(user -> user.token + "," + user.identity)
                        .toList());
        Path key = Files.writeString(folder.resolve("sa.key"), signingKey());
        command = new ArrayList<>(List.of(
                apiServerProgram,
                "--etcd-servers=" + etcdUrl,
                "--cert-dir=" + folder,
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--secure-port=" + port,
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=127.1.0.0/24",
                "--authorization-mode=RBAC",
                "--token-auth-file=" + tokens,
                "--service-account-key-file=" + key,
                "--service-account-signing-key-file=" + key,
                "--service-account-issuer=https://localhost",
                "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"));
        launch(extraFlags);
        apiServer.awaitUp(() -> Files.exists(folder.resolve("apiserver.key")));

        Config config = config(User.ADMIN);
        config.setRequestRetryBackoffLimit(0);
        admin = new KubernetesClientBuilder().withConfig(config).build();
        apiServer.awaitUp(() -> "ok".equals(admin.raw("/readyz"))
                && admin.namespaces().withName("default").get() != null);
        try (InputStream rbac = Files.newInputStream(BerthProcess.ROOT.resolve("deploy/rbac.yaml"))) {
            admin.load(rbac).items().forEach(item -> admin.resource(item).create());
        }
        apply("""
                apiVersion: rbac.authorization.k8s.io/v1
                kind: ClusterRoleBinding
                metadata: {name: reader}
                roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-read}
                subjects: [{kind: User, name: reader}]
                """);
    }

    private void launch(String... extraFlags) {
        apiServer = new Child(
                folder,
                Map.of(),
                Stream.concat(command.stream(), Stream.of(extraFlags)).toList());
    }

    /** The API server again, on the same data, with other flags. */
    public void restart(String... extraFlags) {
        apiServer.close();
        launch(extraFlags);
        apiServer.awaitUp(() -> "ok".equals(admin.raw("/readyz")));
    }

    /** A copy of etcd's files, as of one moment. */
    public Path backUp() throws IOException {
        Path backup = Files.createTempDirectory(folder, "backup-").resolve("etcd");
        etcd.signal("STOP");
        assertThat(new Child(folder, Map.of(), List.of("cp", "-a", folder.resolve("etcd"), backup)).awaitExit())
                .isZero();
        etcd.signal("CONT");
        return backup;
    }

    public void restore(Path backup, Runnable whileDown) throws IOException {
        apiServer.close();
        etcd.close();
        whileDown.run();
        Files.move(folder.resolve("etcd"), backup.resolveSibling("replaced"));
        Files.move(backup, folder.resolve("etcd"));
        etcd = new Child(folder, Map.of(), etcdCommand);
        restart();
    }

    /** The real controller that makes claims from templates, and frees those whose pods have ended. */
    public void startClaimController() {
        controllers.add(new Child(
                folder,
                Map.of(),
                List.of(
                        Tools.controlPlane("kube-controller-manager"),
                        "--kubeconfig=" + kubeconfig(User.ADMIN, port),
                        "--controllers=resourceclaim-controller",
                        "--leader-elect=false",
                        "--secure-port=0",
                        "--kube-api-qps=5000",
                        "--kube-api-burst=5000")));
    }

    /** Creates the objects of a manifest, in its order. */
    public List<HasMetadata> apply(String manifest) {
        return admin.load(new ByteArrayInputStream(manifest.getBytes(UTF_8))).items().stream()
                .map(item -> admin.resource(item).create())
                .toList();
    }

    /** The server's own, which is good for any server on loopback. Its key is beside it. */
    public Path certificate() {
        return folder.resolve("apiserver.crt");
    }

    public KubernetesClient admin() {
        return admin;
    }

    public int port() {
        return port;
    }

    public Config config(User user) {
        return Kubeconfig.load(kubeconfig(user, port), null);
    }

    /** A kubeconfig whose context is named "test", for the server or for a relay in front of it. */
    public Path kubeconfig(User user, int serverPort) {
        String text = """
                apiVersion: v1
                kind: Config
                current-context: test
                contexts: [{name: test, context: {cluster: test, user: test}}]
                clusters: [{name: test, cluster: {server: "https://127.0.0.1:%d", certificate-authority: "%s"}}]
                users: [{name: test, user: {token: "%s"}}]
                """.formatted(serverPort, folder.resolve("apiserver.crt"), user.token);
        try {
            return Files.writeString(folder.resolve(user + "-" + serverPort + ".kubeconfig"), text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Creates the objects side by side. */
    public void createAll(List<? extends HasMetadata> objects) {
        Parallel.forEach(objects, 32, object -> admin.resource(object).create());
    }

    /** Merges JSON into an object or, with a path such as "status", into a subresource. */
    public void merge(HasMetadata object, String subresource, String json) {
        var resource = admin.resource(object);
        (subresource.isEmpty() ? resource : resource.subresource(subresource))
                .patch(PatchContext.of(PatchType.JSON_MERGE), json);
    }

    /** Throws etcd's history away, so that a watch which resumes from before now is told that it has expired. */
    public void compact() throws Exception {
        String revision = admin.namespaces().list().getMetadata().getResourceVersion();
        HttpResponse<String> response = HttpClient.newHttpClient()
                .send(
                        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + etcdPort + "/v3/kv/compaction"))
                                .version(HttpClient.Version.HTTP_1_1)
                                .POST(HttpRequest.BodyPublishers.ofString("{\"revision\":" + revision + "}"))
                                .build(),
                        HttpResponse.BodyHandlers.ofString());
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
    }

    @Override
    public void close() {
        controllers.forEach(Child::close);
        admin.close();
        apiServer.close();
        etcd.close();
    }

    private static String signingKey() throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
        generator.initialize(2048);
        String body = Base64.getMimeEncoder()
                .encodeToString(generator.generateKeyPair().getPrivate().getEncoded());
        return "-----BEGIN PRIVATE KEY-----\n" + body + "\n-----END PRIVATE KEY-----\n";
    }
}
