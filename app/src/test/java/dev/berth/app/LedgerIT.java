package dev.berth.app;

import static dev.berth.app.rig.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.app.rig.Child;
import dev.berth.app.rig.Waiting;
import dev.berth.core.Demands;
import dev.berth.core.state.Fixtures;
import dev.berth.ledger.Kafka;
import dev.berth.ledger.Log;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Sending;
import dev.berth.ledger.Topic;
import dev.berth.ledger.Topics;
import dev.berth.ledger.client.ClusterId;
import dev.berth.ledger.client.Follower;
import dev.berth.ledger.client.LedgerClient;
import dev.berth.ledger.client.Session;
import dev.berth.ledger.streams.Ledger;
import dev.berth.ledger.wire.Codecs;
import dev.berth.ledger.wire.RegistryCatalog;
import dev.berth.schemas.AppFacts;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.Demand;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.ObjectKind;
import dev.berth.schemas.ObserveFixture;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Sweep;
import dev.berth.schemas.WriterRole;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RemoveMembersFromConsumerGroupOptions;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The ledger's Kafka side, on a real broker and RocksDB. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class LedgerIT {
    private final List<Throwable> failures = new CopyOnWriteArrayList<>();
    private Path folder;
    private EmbeddedBroker broker;
    private Kafka kafka;
    private Log log;
    private Codecs codecs;
    private Ledger ledger;
    private LedgerClient client;

    @BeforeAll
    void start(@TempDir Path shared) {
        folder = shared;
        broker = new EmbeddedBroker(folder.resolve("kafka"), Uuid.randomUuid().toString(), 0);
        kafka = broker.kafka();
        log = Log.open(kafka, 1, null); // Every test's cluster shares the one partition.
        codecs = Codecs.of(log);
        ledger = new Ledger(log, codecs, folder.resolve("state"), "test", true, failures::add);
        client = new LedgerClient(log, codecs, new Follower(log, codecs, null, failures::add));
    }

    @AfterAll
    void stop() {
        client.follower().close();
        ledger.close();
        broker.close();
        assertThat(failures).isEmpty();
    }

    private Session ingest(String cluster) throws InterruptedException {
        return client.open(new ClusterId(cluster, "uid"), WriterRole.INGEST);
    }

    private static List<ObservePod> pods(int from, int to) {
        Demand demand = Demands.plain(Map.of("pods", 1L), List.of(), List.of());
        return IntStream.range(from, to)
                .mapToObj(i -> new PodFacts(
                        "uid-" + i,
                        "team",
                        "pod-" + i,
                        "berth",
                        Instant.EPOCH,
                        0,
                        Map.of("padding", "x".repeat(200)),
                        false,
                        demand,
                        List.of(),
                        null,
                        true,
                        true))
                .map(pod -> new ObservePod(pod, null, null))
                .toList();
    }

    private static Set<SpecificRecord> rows(Follower follower, String cluster) {
        return follower.read(all -> new HashSet<>(all.get(cluster).state().rows()));
    }

    private void awaitPending(String cluster, int pods) {
        eventually(() -> assertThat(client.follower()
                        .<Integer>read(all -> all.get(cluster).state().pendingPods()))
                .isEqualTo(pods));
    }

    @Test
    void eventsAreKeptForeverAndSyncedToDisk() throws Exception {
        ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, kafka.name(Topic.EVENTS));
        try (Admin admin = kafka.admin()) {
            var config = admin.describeConfigs(List.of(topic)).all().get().get(topic);

            assertThat(Stream.of("retention.ms", "retention.bytes", "cleanup.policy", "flush.messages")
                            .map(name -> config.get(name).value()))
                    .containsExactly("-1", "-1", "delete", "1");
        }
    }

    @Test
    void aFollowerStartsFromACheckpointOfManyChunksAndReachesTheSameState() throws Exception {
        try (Session quiet = ingest("quiet");
                Session busy = ingest("busy")) {
            quiet.send(pods(0, 3));
            busy.send(pods(0, 6000));
            for (int round = 0; round < 4; round++) {
                busy.send(pods(6000, 9000));
                // One command whose events fill more than it does.
                busy.send(List.of(new Sweep(
                        ObjectKind.POD,
                        "",
                        null,
                        pods(0, 6000).stream()
                                .map(seen -> seen.getPod().getUid())
                                .toList())));
            }
            busy.send(pods(9000, 9001));
        }
        awaitPending("busy", 6001);
        eventually(() -> assertThat(
                        client.follower().<Long>read(all -> all.get("busy").sequence()))
                .isGreaterThan(30_000));

        List<Integer> chunks = new ArrayList<>();
        Reading.whole(
                kafka,
                Topic.CHECKPOINTS,
                record -> chunks.add(codecs.checkpoints().decode(record.value()).getChunks()));
        try (Follower late = new Follower(log, codecs, null, failures::add)) {
            assertThat(Collections.max(chunks)).isGreaterThan(2);
            assertThat(late.eventsReplayed()).isBetween(1L, 20_000L);
            assertThat(rows(late, "busy")).isEqualTo(rows(client.follower(), "busy"));
            assertThat(rows(late, "quiet"))
                    .isEqualTo(rows(client.follower(), "quiet"))
                    .hasSize(4);
        }
    }

    @Test
    void theLedgersTopicsTakeTimestampsFromAClockThatWasFast() throws Exception {
        List<ConfigResource> topics = Stream.of(Topic.EVENTS, Topic.CHECKPOINTS, Topic.HEARTBEATS)
                .map(kafka::name)
                .map(name -> new ConfigResource(ConfigResource.Type.TOPIC, name))
                .toList();
        try (Admin admin = kafka.admin()) {
            assertThat(admin.describeConfigs(topics).all().get().values())
                    .extracting(config -> Long.parseLong(
                            config.get("message.timestamp.after.max.ms").value()))
                    .containsOnly(Long.MAX_VALUE);
        }
    }

    @Test
    void aStaleWriterIsDroppedAndLearnsThatItIs() throws Exception {
        try (Session stale = ingest("fenced");
                Session fresh = ingest("fenced")) {
            stale.send(pods(0, 5));
            fresh.send(pods(5, 6));

            awaitPending("fenced", 1);
            assertThatThrownBy(stale::header).isInstanceOf(Session.Superseded.class);
        }
    }

    @Test
    void aRecordThatCannotBeReadOrDecidedIsSetAsideAndItsWritersStartAfresh() throws Exception {
        try (Producer<String, byte[]> producer = kafka.producer();
                Session session = ingest("garbage")) {
            byte[] batch = codecs.commands()
                    .encode(new CommandBatch("garbage", WriterRole.INGEST, 1L, Instant.now(), List.copyOf(pods(0, 9))));
            for (byte[] value :
                    Arrays.asList(null, "text".getBytes(UTF_8), new byte[] {0, 0, 0, 9, 9}, Arrays.copyOf(batch, 40))) {
                Sending.await(producer, new ProducerRecord<>(kafka.name(Topic.COMMANDS), "garbage", value));
            }
            Sending.await(producer, new ProducerRecord<>(kafka.name(Topic.COMMANDS), "another key", batch));
            eventually(() -> assertThatThrownBy(session::header).isInstanceOf(Session.Superseded.class));
            eventually(() -> assertThat(setAside()).hasSize(5));
        }
        try (Session session = ingest("garbage")) {
            // A pool's key with facts of another kind, after a command that is sound.
            session.send(List.of(
                    pods(10, 11).get(0),
                    new ObserveFixture(new Fixture(Fixtures.poolKey("p"), new AppFacts(Map.of())))));
            eventually(() -> assertThatThrownBy(session::header).isInstanceOf(Session.Superseded.class));
        }
        try (Session session = ingest("garbage")) {
            session.send(pods(20, 21));
            eventually(() -> assertThat(rows(client.follower(), "garbage"))
                    .filteredOn(PodRow.class::isInstance)
                    .singleElement()
                    .asString()
                    .contains("uid-20"));
        }
        assertThat(setAside()).last().asString().startsWith("deciding it failed");
    }

    private List<String> setAside() {
        List<String> reasons = new ArrayList<>();
        Reading.whole(
                kafka,
                Topic.SET_ASIDE,
                record -> reasons.add(
                        new String(record.headers().lastHeader("berth.reason").value(), UTF_8)));
        return reasons;
    }

    @ParameterizedTest
    @EnumSource(
            value = Topic.class,
            names = {"CHANGELOG", "COMMANDS"})
    void aLostTopicThatIsNoHistoryIsMadeUpFor(Topic lost) throws Exception {
        String cluster = "lost " + lost;
        try (Session session = ingest(cluster)) {
            session.send(pods(0, 3));
            awaitPending(cluster, 3);
        }
        ledger.close();
        delete(kafka.name(lost));
        log = Log.open(kafka, 1, null);
        ledger = new Ledger(log, codecs, folder.resolve("state"), "test", true, failures::add);

        Waiting.within(Duration.ofMinutes(1))
                .ignoreException(Session.Superseded.class)
                .until(() -> {
                    try (Session session = ingest(cluster)) {
                        session.send(List.of(new EndPod("uid-0", EndReason.DELETED)));
                        return true;
                    }
                });

        awaitPending(cluster, 2);
    }

    @Test
    void refusesToRunWithoutItsEventsOrInTheMiddleOfAnImport() throws Exception {
        Kafka other = new Kafka(kafka.connection(), "emptied.");
        Log importing = Log.open(other, 1, null);
        importing.markImport(true);
        assertThatThrownBy(importing::checkNoImportIsUnderWay).hasMessageContaining("has not finished");

        delete(other.name(Topic.EVENTS));

        assertThatThrownBy(() -> Log.open(other, 1, null))
                .hasMessageContaining("emptied.events is not the topic that the ledger was made with");
    }

    private void delete(String topic) throws Exception {
        try (Admin admin = kafka.admin()) {
            admin.deleteTopics(List.of(topic)).all().get();
            eventually(() -> assertThat(admin.listTopics().names().get()).doesNotContain(topic));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "retention.ms, 604800000",
        "retention.bytes, 1000000000",
        "cleanup.policy, compact",
        "max.message.bytes, 1048588"
    })
    void refusesAnEventsTopicThatWouldLoseHistory(String setting, String value) throws Exception {
        Kafka other = new Kafka(kafka.connection(), setting + ".");
        try (Admin admin = kafka.admin()) {
            admin.createTopics(List.of(
                            new NewTopic(other.name(Topic.EVENTS), 2, (short) 1).configs(Map.of(setting, value))))
                    .all()
                    .get();
            eventually(() -> assertThat(admin.listTopics().names().get()).contains(other.name(Topic.EVENTS)));
        }

        assertThatThrownBy(() -> Log.open(other, 1, null)).hasMessageContaining("events has " + setting + "=" + value);
    }

    @Test
    void refusesAnotherPartitionCountRegistryOrFormat() throws Exception {
        Kafka other = new Kafka(kafka.connection(), "grown.");
        Log.open(other, 1, null);
        assertThatThrownBy(() -> Log.open(
                        other,
                        1,
                        new RegistryCatalog.Address(URI.create("http://127.0.0.1:" + Child.freePort()), null)))
                .hasMessageContaining("was started without --schema-registry");
        try (Admin admin = kafka.admin()) {
            admin.createPartitions(Stream.of(Topic.COMMANDS, Topic.EVENTS, Topic.CHECKPOINTS, Topic.CHANGELOG)
                            .collect(Collectors.toMap(other::name, topic -> NewPartitions.increaseTo(2))))
                    .all()
                    .get();
        }
        eventually(() -> assertThatThrownBy(() -> Log.open(other, 1, null))
                .hasMessageContaining("was made with 1 partitions, and its topics now have 2"));

        assertThat(Log.openToRead(other, null).layout().partitions()).isOne();

        Kafka newer = new Kafka(kafka.connection(), "newer.");
        Topics.ensure(newer, 1);
        try (Producer<String, byte[]> producer = kafka.producer()) {
            Sending.await(
                    producer,
                    new ProducerRecord<>(newer.name(Topic.DESCRIPTION), "ledger", "format=2".getBytes(UTF_8)));
        }
        assertThatThrownBy(() -> Log.open(newer, 1, null))
                .hasMessageContaining("has format 2, and this version of Berth reads format 1");
    }

    @Test
    void commandsThatAreReadAgainAfterTheOffsetsAreLostRunOnlyOnce() throws Exception {
        try (Session session = ingest("rewound")) {
            session.send(pods(0, 1));
            session.send(List.of(new EndPod("uid-0", EndReason.DELETED)));
            session.send(pods(1, 3));
            awaitPending("rewound", 2);
            long sequence = client.follower().read(all -> all.get("rewound").sequence());

            ledger.close();
            try (Admin admin = kafka.admin()) {
                admin.removeMembersFromConsumerGroup("berth.ledger", new RemoveMembersFromConsumerGroupOptions())
                        .all()
                        .get();
                admin.deleteConsumerGroups(List.of("berth.ledger")).all().get();
            }
            ledger = new Ledger(log, codecs, folder.resolve("state"), "test", true, failures::add);
            session.send(pods(3, 4));

            awaitPending("rewound", 3);
            assertThat(client.follower().<Long>read(all -> all.get("rewound").sequence()))
                    .isEqualTo(sequence + 1);
        }
    }
}
