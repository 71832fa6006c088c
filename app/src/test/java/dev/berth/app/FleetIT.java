package dev.berth.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.Audit;
import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.Child;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Kubelets;
import dev.berth.app.rig.MockRegistry;
import dev.berth.app.rig.Scene;
import dev.berth.app.rig.SecureBroker;
import dev.berth.app.rig.Waiting;
import dev.berth.kube.Pods;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.json.JsonMapper;

/** Two clusters whose nodes, cards and pods have equal names, on one external Kafka, under the ACLs of docs/fleet.md. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class FleetIT {
    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private Path folder;
    private SecureBroker broker;
    private MockRegistry registry;
    private ControlPlane east;
    private ControlPlane west;
    private BerthProcess hub;
    private BerthProcess eastLeader;
    private BerthProcess westIngest;

    @BeforeAll
    void start(@TempDir Path shared) throws Exception {
        folder = shared;
        broker = own(new SecureBroker(folder));
        registry = own(new MockRegistry());
        east = own(new ControlPlane(folder));
        west = own(new ControlPlane(folder));
        broker.allow(
                "hub",
                ResourceType.TOPIC,
                "fleet.",
                AclOperation.CREATE,
                AclOperation.READ,
                AclOperation.WRITE,
                AclOperation.DESCRIBE_CONFIGS);
        broker.allow("hub", ResourceType.GROUP, "fleet.", AclOperation.READ);
        broker.allow("hub", ResourceType.TRANSACTIONAL_ID, "fleet.", AclOperation.WRITE);
        broker.allow("member", ResourceType.TOPIC, "fleet.", AclOperation.READ, AclOperation.DESCRIBE_CONFIGS);
        broker.allow("member", ResourceType.TOPIC, "fleet.commands", AclOperation.WRITE);
        Stream.of(east, west)
                .forEach(plane -> plane.createAll(List.of(
                        new MockNode("n", Plugin.STOCK).cards(4, Scene.CARD_MIB).build())));
    }

    @AfterAll
    void stop() throws Exception {
        while (!parts.isEmpty()) {
            parts.pop().close();
        }
    }

    @Test
    @Order(1)
    void whatKeepsAProcessFromItsLedgerIsNamedAndNoPasswordIs() throws IOException {
        assertThat(refusal(process("member", "ledger"))).contains("fleet.commands does not exist", "may not create it");
        assertThat(refusal(process("nobody", "api")))
                .contains("Authentication failed")
                .doesNotContain(broker.password());
        assertThat(refusal(process("hub", "ledger"))).contains("would not register", "`berth schemas`");

        new JsonMapper()
                .readTree(BerthProcess.run(folder, Map.of(), "schemas", "--topic-prefix", "fleet.")
                        .output())
                .forEachEntry((subject, body) ->
                        registry.register(subject, body.path("schema").asString()));
    }

    @Test
    @Order(2)
    void clustersWithEqualNamesInThemStayApart() throws IOException {
        hub = process("hub", "ledger,api").launch();
        eastLeader = member(east, "east", "ingest,scheduler");
        westIngest = member(west, "west", "ingest");
        member(west, "west", "scheduler").awaitReady();
        Stream.of(hub, eastLeader, westIngest).forEach(BerthProcess::awaitReady);

        awaitBound(east, "p", 1);
        awaitBound(west, "p", 3);

        awaitHoldings(hub, "east/p 1", "west/p 3");
        assertThat(eastLeader.get("/api/v1/clusters").statusCode()).isEqualTo(503);
    }

    @Test
    @Order(3)
    void standbysTakeOverAndASilentClusterKeepsItsHoldings() throws IOException {
        westIngest.close();
        BerthProcess secondHub = process("hub", "ledger,api").launch();
        BerthProcess standby = member(east, "east", "ingest,scheduler").awaitReady();
        secondHub.awaitReady();

        eastLeader.close();
        hub.close();
        hub = secondHub;
        eastLeader = standby;

        awaitBound(east, "after", 3);
        awaitHoldings(hub, "east/after 3", "east/p 1", "west/p 3");
        Waiting.eventually(() -> assertThat(hub.list("clusters"))
                .extracting(cluster -> cluster.path("stale").asBoolean())
                .containsExactly(false, true));
    }

    @Test
    @Order(4)
    void anExportAndItsIncrementMoveTheLedgerToAnotherBrokerRegistryAndPartitionCount() throws IOException {
        Path whole = folder.resolve("whole.avro");
        Path increment = folder.resolve("increment.avro");
        String earlyHead = succeed("export", "--server", hub.url(), whole)
                .lines()
                .findFirst()
                .orElseThrow();
        east.admin()
                .pods()
                .inNamespace("default")
                .withName("after")
                .withGracePeriod(0)
                .delete();
        awaitHoldings(hub, "east/p 1", "west/p 3");
        String heads = succeed("export", "--server", hub.url(), "--after", whole, increment);
        assertThat(Files.size(increment)).isLessThan(Files.size(whole));
        assertThat(succeed("verify", "--server", hub.url(), "--expect", earlyHead))
                .contains("lead to the live state");

        BerthProcess moved = own(new BerthProcess(
                folder,
                "run",
                "--partitions",
                "3",
                "--cluster",
                "east",
                "--observe",
                "--kubeconfig",
                east.kubeconfig(ControlPlane.User.READER, east.port())));
        assertThat(BerthProcess.run(folder, Map.of(), "import", "--data-dir", moved.dataDir(), increment)
                        .output())
                .contains("not a whole log in order");
        succeed("import", "--data-dir", moved.dataDir(), "--partitions", "3", whole);
        assertThat(succeed("import", "--data-dir", moved.dataDir(), whole, increment))
                .isEqualTo(heads);
        moved.start();

        awaitBound(east, "later", 2);
        awaitHoldings(moved, "east/later 2", "east/p 1", "west/p 3");
        succeed(Stream.concat(
                        Stream.of("verify", "--server", moved.url()),
                        heads.lines().map(head -> "--expect=" + head))
                .toArray());
        Path ahead = folder.resolve("ahead.avro");
        succeed("export", "--server", moved.url(), ahead);
        assertThat(BerthProcess.run(
                                folder,
                                Map.of(),
                                "export",
                                "--server",
                                hub.url(),
                                "--after",
                                ahead,
                                folder.resolve("none.avro"))
                        .output())
                .contains("Are the --after files of this ledger?");
        assertThat(folder.resolve("none.avro")).doesNotExist();
        Child forged = BerthProcess.run(
                folder,
                Map.of(),
                "verify",
                "--server",
                moved.url(),
                "--expect",
                earlyHead.replaceFirst(":.*", ":" + "0".repeat(64)));
        assertThat(forged.output()).contains("FAULT east: no batch ends at event");
        assertThat(forged.awaitExit()).isOne();
        moved.close();
    }

    @Test
    @Order(5)
    void r02TheStandbyTakesOverFromALeaderThatIsKilledOrPaused() throws IOException {
        try (Kubelets kubelets = new Kubelets(east)) {
            for (String signal : List.of("KILL", "STOP")) {
                String node = signal.toLowerCase(Locale.ROOT);
                IntFunction<Pod> whole = i -> new MockPod("default", node + "-" + i)
                        .share(Scene.CARD_MIB)
                        .pinTo(node)
                        .build();
                Supplier<Map<String, Set<String>>> cards = () -> kubelets.mirror().podsOn(node).stream()
                        .filter(kubelets::gotItsOwnCards)
                        .collect(Collectors.toMap(
                                Pods::key, pod -> Audit.shares(pod).keySet()));
                BerthProcess standby = member(east, "east", "ingest,scheduler");
                east.createAll(List.of(
                        new MockNode(node, Plugin.HAMI_2_10)
                                .cards(4, Scene.CARD_MIB)
                                .build(),
                        whole.apply(0),
                        whole.apply(1),
                        whole.apply(2)));
                Waiting.eventually(() -> assertThat(cards.get()).hasSize(3));
                Map<String, Set<String>> first = cards.get();
                standby.awaitReady();
                double bindsBefore = eastLeader.metric("berth_binds_total");

                eastLeader.child().signal(signal);
                east.createAll(List.of(whole.apply(3), whole.apply(4)));
                Waiting.eventually(() -> assertThat(cards.get()).hasSize(4));
                if (signal.equals("STOP")) {
                    BerthProcess woken = eastLeader;
                    woken.child().signal("CONT");
                    Waiting.eventually(() -> assertThat(woken.child().output())
                            .containsPattern("(?s)Stopped placing pods.*Standing by"));
                    assertThat(woken.metric("berth_binds_total")).isEqualTo(bindsBefore);
                }

                assertThat(kubelets.mirror().podsOn(node)).hasSize(4);
                assertThat(cards.get()).containsAllEntriesOf(first);
                assertThat(cards.get().values()).doesNotHaveDuplicates();
                eastLeader = standby;
            }
            assertThat(kubelets.misdeliveries()).isEmpty();
        }
    }

    @Test
    @Order(6)
    void afterEtcdIsRestoredAPodThatWasBoundSinceIsBoundAgainAndOneThatIsGoneIsFreed() throws IOException {
        Pod waiting = east.admin()
                .resource(new MockPod("default", "waiting")
                        .gpus(1)
                        .pinTo("closed")
                        .build())
                .create();
        Node node =
                new MockNode("closed", Plugin.STOCK).cards(2, Scene.CARD_MIB).build();
        node.getSpec().setUnschedulable(true);
        east.createAll(List.of(node));
        Path backup = east.backUp();
        east.merge(node, "", "{\"spec\": {\"unschedulable\": false}}");
        east.createAll(
                List.of(new MockPod("default", "lost").gpus(1).pinTo("closed").build()));
        Waiting.eventually(() -> assertThat(hub.list("allocations?node=closed"))
                .filteredOn(item -> item.path("bound").asBoolean())
                .hasSize(2));

        east.restore(
                backup,
                () -> Waiting.eventually(() -> assertThat(
                                hub.list("clusters").get(0).path("reconciled").asBoolean())
                        .isFalse()));
        Waiting.eventually(() -> assertThat(hub.list("allocations?node=closed")).isEmpty());
        east.merge(node, "", "{\"spec\": {\"unschedulable\": false}}");

        Waiting.eventually(
                () -> assertThat(Pods.nodeOf(east.admin().resource(waiting).require()))
                        .isEqualTo("closed"));
        succeed("verify", "--server", hub.url());
    }

    private <T extends AutoCloseable> T own(T part) {
        parts.push(part);
        return part;
    }

    private BerthProcess process(String user, String roles, Object... more) throws IOException {
        return own(new BerthProcess(
                folder,
                Stream.concat(
                                Stream.of(
                                        "run",
                                        "--roles",
                                        roles,
                                        "--kafka",
                                        broker.address(),
                                        "--topic-prefix",
                                        "fleet.",
                                        "--partitions",
                                        "2",
                                        "--schema-registry",
                                        registry.url(),
                                        "--kafka-config",
                                        broker.clientFile(user, "basic.auth.user.info=reader:secret", "acks=0")),
                                Stream.of(more))
                        .toArray()));
    }

    private BerthProcess member(ControlPlane plane, String name, String roles) throws IOException {
        return process(
                        "member",
                        roles,
                        "--cluster",
                        name,
                        "--kubeconfig",
                        plane.kubeconfig(ControlPlane.User.BERTH, plane.port()))
                .launch();
    }

    private static String refusal(BerthProcess process) {
        assertThat(process.launch().child().awaitExit())
                .as(process.child()::output)
                .isOne();
        return process.child().output();
    }

    private String succeed(Object... arguments) {
        Child run = BerthProcess.run(folder, Map.of(), arguments);
        assertThat(run.awaitExit()).as(run::output).isZero();
        return run.output();
    }

    private static void awaitBound(ControlPlane plane, String name, int gpus) {
        Pod pod = plane.admin()
                .resource(new MockPod("default", name).gpus(gpus).build())
                .create();
        Waiting.eventually(() ->
                assertThat(Pods.nodeOf(plane.admin().resource(pod).require())).isEqualTo("n"));
    }

    private static void awaitHoldings(BerthProcess api, String... expected) {
        Waiting.eventually(() -> assertThat(api.list("allocations"))
                .extracting(item ->
                        item.path("cluster").asString() + "/" + item.path("pod").asString() + " "
                                + item.path("devices").size())
                .containsExactlyInAnyOrder(expected));
    }
}
