package dev.berth.app.rig;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.ledger.Kafka;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** A Kafka broker in a process of its own, behind TLS, SASL and ACLs. Only the user admin may do anything at first. */
public final class SecureBroker implements AutoCloseable {
    private final Path folder;
    private final int port = Child.freePort();
    private final String password = UUID.randomUUID().toString();
    private final Path store;
    private final Child process;

    public SecureBroker(Path parent) throws IOException {
        folder = Files.createTempDirectory(parent, "broker-");
        store = folder.resolve("store.p12");
        Path bin = Path.of(System.getProperty("java.home"), "bin");
        run(List.of(
                bin.resolve("keytool"),
                "-genkeypair",
                "-keyalg",
                "EC",
                "-dname",
                "CN=broker",
                "-ext",
                "san=ip:127.0.0.1",
                "-keystore",
                store,
                "-storepass",
                password));
        Path settings = Files.writeString(folder.resolve("server.properties"), """
                process.roles=broker,controller
                node.id=1
                controller.quorum.voters=1@127.0.0.1:%2$d
                controller.listener.names=CONTROLLER
                listeners=CLIENTS://127.0.0.1:%1$d,CONTROLLER://127.0.0.1:%2$d,INSIDE://127.0.0.1:%3$d
                listener.security.protocol.map=CLIENTS:SASL_SSL,CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT
                inter.broker.listener.name=INSIDE
                log.dirs=%4$s/log
                ssl.keystore.location=%4$s/store.p12
                ssl.keystore.password=%5$s
                sasl.enabled.mechanisms=PLAIN
                listener.name.clients.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_admin="%5$s" user_hub="%5$s" user_member="%5$s";
                authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
                super.users=User:admin;User:ANONYMOUS
                offsets.topic.replication.factor=1
                offsets.topic.num.partitions=1
                transaction.state.log.replication.factor=1
                transaction.state.log.min.isr=1
                transaction.state.log.num.partitions=1
                """.formatted(
                        port, Child.freePort(), Child.freePort(), folder, password));
        List<Object> java = List.of(
                bin.resolve("java"),
                "-XX:TieredStopAtLevel=1",
                "-Xmx512m",
                "-cp",
                BerthProcess.ROOT.resolve("app/target/berth.jar"));
        run(Stream.concat(
                        java.stream(),
                        Stream.of("kafka.tools.StorageTool", "format", "-t", Uuid.randomUuid(), "-c", settings))
                .toList());
        process = new Child(
                folder,
                Map.of(),
                Stream.concat(java.stream(), Stream.of("kafka.Kafka", settings)).toList());
    }

    public String address() {
        return "127.0.0.1:" + port;
    }

    public String password() {
        return password;
    }

    /** As Windows would save it. */
    public Path clientFile(String user, String... moreLines) throws IOException {
        String lines = Stream.concat(
                        client(user).entrySet().stream().map(each -> each.getKey() + " = " + each.getValue() + " "),
                        Stream.of(moreLines))
                .collect(Collectors.joining("\r\n"));
        return Files.writeString(Files.createTempFile(folder, user, ".properties"), "\uFEFF" + lines);
    }

    public Admin admin() {
        Map<String, Object> settings = new HashMap<>(client("admin"));
        settings.put(Kafka.SERVERS, address());
        return Admin.create(settings);
    }

    /** The name is a prefix if it ends in a dot. */
    public void allow(String user, ResourceType type, String name, AclOperation... operations) throws Exception {

        ResourcePattern resource =
                new ResourcePattern(type, name, name.endsWith(".") ? PatternType.PREFIXED : PatternType.LITERAL);
        try (Admin admin = admin()) {
            admin.createAcls(Stream.of(operations)
                            .map(operation -> new AclBinding(
                                    resource,
                                    new AccessControlEntry("User:" + user, "*", operation, AclPermissionType.ALLOW)))
                            .toList())
                    .all()
                    .get();
        }
    }

    @Override
    public void close() {
        process.close();
    }

    private Map<String, String> client(String user) {
        return Map.of(
                "security.protocol",
                "SASL_SSL",
                "sasl.mechanism",
                "PLAIN",
                "ssl.truststore.location",
                store.toString(),
                "ssl.truststore.password",
                password,
                "sasl.jaas.config",
                "org.apache.kafka.common.security.plain.PlainLoginModule required username=\"" + user + "\" password=\""
                        + password + "\";");
    }

    private void run(List<?> command) {
        Child child = new Child(folder, Map.of(), command);
        assertThat(child.awaitExit()).as(child::output).isZero();
    }
}
