package dev.berth.ledger.client;

import dev.berth.core.state.ClusterState;
import dev.berth.ledger.Kafka;
import dev.berth.ledger.Log;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Topic;
import dev.berth.ledger.wire.Codecs;
import dev.berth.schemas.ClusterRow;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.Heartbeat;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps every cluster's committed state in memory, starting from checkpoints, and passes events on to subscribers. */
public final class Follower implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Follower.class);

    /** The rows that a subscriber's first events build on. Closing it ends the subscription. */
    public record Subscription(List<SpecificRecord> rows, Runnable cancel) implements AutoCloseable {
        @Override
        public void close() {
            cancel.run();
        }
    }

    private record Subscriber(String cluster, Consumer<EventBatch> listener) {}

    private final Kafka kafka;
    private final @Nullable String only;
    private final Codecs codecs;
    private final org.apache.kafka.clients.consumer.Consumer<String, byte[]> reader;
    private final NavigableMap<String, FollowedCluster> clusters = new TreeMap<>();
    private final List<Subscriber> subscribers = new CopyOnWriteArrayList<>();
    private final ReadWriteLock lock = new ReentrantReadWriteLock();
    private final Thread thread;
    private final long eventsReplayed;
    private long eventsRead;

    /** Returns once it has read the log to its present end. It follows {@code only} that cluster, if one is named. */
    public Follower(Log log, Codecs codecs, @Nullable String only, Consumer<Throwable> onFailure) {
        this.kafka = log.kafka();
        this.only = only;
        IntPredicate partitions = partition -> only == null || partition == log.partitionOf(only);
        this.codecs = codecs;
        Checkpoints.Start start = Checkpoints.load(kafka, codecs.checkpoints(), partitions, this::follows);
        start.clusters().forEach(cluster -> clusters.put(cluster.name(), cluster));

        reader = kafka.reader();
        try {
            seek(start.readEventsFrom(), partitions);
            Reading.toEnd(reader, this::accept);
        } catch (RuntimeException e) {
            Reading.close(reader);
            throw e;
        }
        eventsReplayed = eventsRead;
        LOG.debug("Loaded {} checkpoints and {} later events", start.clusters().size(), eventsReplayed);
        thread = new Thread(() -> follow(onFailure), "berth-follower");
        thread.start();
    }

    /** How many events had to be read at the start, beside the checkpoints. */
    public long eventsReplayed() {
        return eventsReplayed;
    }

    /** Runs a query on the clusters, by name, between two batches. It holds events back, so it must be brief. */
    public <T> T read(Function<NavigableMap<String, FollowedCluster>, T> query) {
        lock.readLock().lock();
        try {
            return query.apply(clusters);
        } finally {
            lock.readLock().unlock();
        }
    }

    public ClusterRow header(String cluster) {
        return read(all -> stateOf(cluster).header());
    }

    /** The listener runs on the follower's thread, after the batch was applied, and must not block. */
    public Subscription subscribe(String cluster, Consumer<EventBatch> listener) {
        Subscriber subscriber = new Subscriber(cluster, listener);
        return read(all -> {
            subscribers.add(subscriber);
            return new Subscription(stateOf(cluster).rows(), () -> subscribers.remove(subscriber));
        });
    }

    @Override
    public void close() {
        reader.wakeup();
        try {
            thread.join();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private ClusterState stateOf(String name) {
        FollowedCluster cluster = clusters.get(name);
        return cluster == null ? new ClusterState() : cluster.state();
    }

    private void seek(Map<Integer, Long> timestamps, IntPredicate wanted) {
        List<TopicPartition> events = Reading.partitions(reader, kafka.name(Topic.EVENTS)).stream()
                .filter(each -> wanted.test(each.partition()))
                .toList();
        reader.assign(Stream.concat(events.stream(), Reading.partitions(reader, kafka.name(Topic.HEARTBEATS)).stream())
                .toList());
        reader.seekToBeginning(reader.assignment());
        // Each checkpoint is written beside an event batch, so only an empty partition has nothing so late.
        reader.offsetsForTimes(events.stream()
                        .collect(Collectors.toMap(
                                partition -> partition,
                                partition -> timestamps.getOrDefault(partition.partition(), 0L))))
                .forEach((partition, found) -> {
                    if (found != null) {
                        reader.seek(partition, found.offset());
                    }
                });
    }

    private void follow(Consumer<Throwable> onFailure) {
        try {
            while (true) {
                reader.poll(Duration.ofMinutes(1)).forEach(this::accept);
            }
        } catch (WakeupException e) {
            LOG.debug("The follower has stopped");
        } catch (RuntimeException e) {
            onFailure.accept(e);
        } finally {
            Reading.close(reader);
        }
    }

    private boolean follows(@Nullable String cluster) {
        return only == null || only.equals(cluster);
    }

    private void accept(ConsumerRecord<String, byte[]> record) {
        if (!follows(record.key())) {
            return;
        }
        if (record.topic().equals(kafka.name(Topic.HEARTBEATS))) {
            Heartbeat heartbeat = codecs.heartbeats().decode(record.value());
            write(heartbeat.getCluster(), cluster -> cluster.seen(heartbeat.getLastSeen()));
            return;
        }
        EventBatch batch = codecs.events().decode(record.value());
        eventsRead += batch.getEvents().size();
        ByteBuffer hash = codecs.events().hash(record.value());
        write(batch.getCluster(), cluster -> {
            if (cluster.apply(batch, hash)) {
                subscribers.stream()
                        .filter(subscriber -> subscriber.cluster().equals(batch.getCluster()))
                        .forEach(subscriber -> subscriber.listener().accept(batch));
            }
        });
    }

    private void write(String name, Consumer<FollowedCluster> change) {
        lock.writeLock().lock();
        try {
            change.accept(clusters.computeIfAbsent(name, FollowedCluster::empty));
        } finally {
            lock.writeLock().unlock();
        }
    }
}
