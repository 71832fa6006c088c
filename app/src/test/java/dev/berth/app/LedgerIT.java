package dev.berth.app;

import static dev.berth.app.rig.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.core.Demands;
import dev.berth.ledger.Kafka;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Sending;
import dev.berth.ledger.Topics;
import dev.berth.ledger.client.ClusterId;
import dev.berth.ledger.client.Follower;
import dev.berth.ledger.client.LedgerClient;
import dev.berth.ledger.client.Session;
import dev.berth.ledger.streams.Ledger;
import dev.berth.ledger.wire.Codecs;
import dev.berth.ledger.wire.SchemaCatalog;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.Demand;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.ObjectKind;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.Sweep;
import dev.berth.schemas.WriterRole;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.admin.Admin;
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

/** The ledger's Kafka side, on a real broker and RocksDB. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class LedgerIT {
    private final List<Throwable> failures = new CopyOnWriteArrayList<>();
    private Path folder;
    private EmbeddedBroker broker;
    private Kafka kafka;
    private Codecs codecs;
    private Ledger ledger;
    private LedgerClient client;

    @BeforeAll
    void start(@TempDir Path shared) {
        folder = shared;
        broker = new EmbeddedBroker(folder.resolve("kafka"), Uuid.randomUuid().toString(), 0);
        kafka = broker.kafka();
        Topics.create(kafka, 1); // Every test's cluster shares the one partition.
        codecs = Codecs.of(SchemaCatalog.open(kafka));
        ledger = new Ledger(kafka, codecs, folder.resolve("state"), "test", failures::add);
        client = new LedgerClient(kafka, codecs, new Follower(kafka, codecs, failures::add));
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
        ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, Topics.EVENTS);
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
                Topics.CHECKPOINTS,
                record -> chunks.add(codecs.checkpoints().decode(record.value()).getChunks()));
        try (Follower late = new Follower(kafka, codecs, failures::add)) {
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
        List<ConfigResource> topics = Stream.of(Topics.EVENTS, Topics.CHECKPOINTS, Topics.HEARTBEATS)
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
    void aRecordThatCannotBeReadStopsNothing() throws Exception {
        try (Producer<String, byte[]> producer = kafka.producer();
                Session session = ingest("garbage")) {
            byte[] batch = codecs.commands()
                    .encode(new CommandBatch("garbage", WriterRole.INGEST, 1L, Instant.now(), List.copyOf(pods(0, 9))));
            for (byte[] value :
                    Arrays.asList(null, "text".getBytes(UTF_8), new byte[] {0, 0, 0, 9, 9}, Arrays.copyOf(batch, 40))) {
                Sending.await(producer, new ProducerRecord<>(Topics.COMMANDS, "garbage", value));
            }
            Sending.await(producer, new ProducerRecord<>(Topics.COMMANDS, "another key", batch));
            session.send(pods(20, 21));

            awaitPending("garbage", 1);
        }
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
            ledger = new Ledger(kafka, codecs, folder.resolve("state"), "test", failures::add);
            session.send(pods(3, 4));

            awaitPending("rewound", 3);
            assertThat(client.follower().<Long>read(all -> all.get("rewound").sequence()))
                    .isEqualTo(sequence + 1);
        }
    }
}
