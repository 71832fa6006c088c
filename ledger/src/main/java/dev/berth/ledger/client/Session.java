package dev.berth.ledger.client;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Limits;
import dev.berth.ledger.Sending;
import dev.berth.ledger.Topic;
import dev.berth.ledger.wire.Avro;
import dev.berth.schemas.ClaimEpoch;
import dev.berth.schemas.ClusterRow;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.EpochGranted;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.WriterRole;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** One role's right to write one cluster's commands, for as long as its epoch is the newest. Used by one thread. */
public final class Session implements AutoCloseable {
    private static final Duration GRANT_POLL = Duration.ofMillis(10);

    /** The ledger has granted this role to another writer, and drops whatever this one sends. */
    public static final class Superseded extends RuntimeException {
        private static final long serialVersionUID = 1;

        Superseded(WriterRole role) {
            super("another " + role.name().toLowerCase(Locale.ROOT) + " has claimed the ledger");
        }
    }

    private final LedgerClient client;
    private final Producer<String, byte[]> producer;
    private final ClusterId cluster;
    private final WriterRole role;
    private long epoch;

    Session(LedgerClient client, ClusterId cluster, WriterRole role) {
        this.client = client;
        this.producer = client.log().kafka().producer();
        this.cluster = cluster;
        this.role = role;
    }

    /** Returns once the follower has read the grant, and with it all that earlier writers got committed. */
    void claim() throws InterruptedException {
        String token = UUID.randomUUID().toString();
        EpochGranted before = grantIn(client.follower().header(cluster.name()));
        send(List.of(new ClaimEpoch(token, cluster.uid())));
        while (true) {
            client.checkOwner(cluster);
            EpochGranted grant = grantIn(client.follower().header(cluster.name()));
            if (grant != null && grant.getToken().equals(token)) {
                epoch = grant.getEpoch();
                return;
            }
            if (grant != null && !Objects.equals(grant, before)) {
                throw new Superseded(role); // Ours may have come and gone between two looks.
            }
            Thread.sleep(GRANT_POLL.toMillis());
        }
    }

    /** The cluster's committed header, if this session is still the role's writer. */
    public ClusterRow header() {
        ClusterRow header = client.follower().header(cluster.name());
        if (requireNonNull(grantIn(header)).getEpoch() != epoch) {
            throw new Superseded(role);
        }
        return header;
    }

    public Follower.Subscription subscribe(Consumer<EventBatch> listener) {
        return client.follower().subscribe(cluster.name(), listener);
    }

    /** Returns when the broker has them all. While Kafka is down it blocks, which is what bounds a writer's memory. */
    public void send(List<? extends SpecificRecord> commands) {
        for (List<Object> run : Avro.split(commands, Limits.BATCH_BYTES)) {
            Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
            byte[] record = client.codecs().commands().encode(new CommandBatch(cluster.name(), role, epoch, now, run));
            Sending.await(
                    producer,
                    new ProducerRecord<>(
                            client.log().kafka().name(Topic.COMMANDS),
                            client.log().partitionOf(cluster.name()),
                            cluster.name(),
                            record));
        }
    }

    @Override
    public void close() {
        producer.close(Duration.ZERO);
    }

    private @Nullable EpochGranted grantIn(ClusterRow header) {
        return header.getEpochs().get(role.name());
    }
}
