package dev.berth.app;

import static java.util.Objects.requireNonNull;

import dev.berth.api.QueryServer;
import dev.berth.ledger.Kafka;
import dev.berth.ledger.Topics;
import dev.berth.ledger.client.Follower;
import dev.berth.ledger.client.LedgerClient;
import dev.berth.ledger.streams.Ledger;
import dev.berth.ledger.wire.Codecs;
import dev.berth.ledger.wire.SchemaCatalog;
import io.javalin.util.JavalinBindException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Every role in one process. What can be refused at once, the folder and the port, is taken first. */
public final class Pipeline implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Pipeline.class);
    private static final Duration SLOW_START = Duration.ofSeconds(30);
    private static final Duration READY_POLL = Duration.ofMillis(20);

    /** A port of zero is any free one. A process that keeps no ledger has no data folder. */
    public record Settings(@Nullable Path dataDir, String listen, int port, int kafkaPort, int partitions) {}

    private final Settings settings;
    private final Lifetime lifetime;
    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final @Nullable DataFolder folder;
    private final QueryServer server;
    private volatile Supplier<Optional<String>> readiness = () -> Optional.of("the ledger is starting");

    public Pipeline(Settings settings, Lifetime lifetime) {
        this.settings = settings;
        this.lifetime = lifetime;
        folder = settings.dataDir() == null ? null : own(DataFolder.open(settings.dataDir()));
        try {
            server = own(new QueryServer(settings.listen(), settings.port(), () -> readiness.get()));
        } catch (JavalinBindException e) {
            close();
            throw new Failure(
                    "cannot listen on " + authority(settings.port())
                            + ": the port is in use or not permitted; choose another --port",
                    e);
        }
    }

    /** The part will be closed before those that were given earlier. */
    public <T extends AutoCloseable> T own(T part) {
        parts.push(part);
        return part;
    }

    public DataFolder folder() {
        return requireNonNull(folder);
    }

    /** For a process whose only role needs no ledger. */
    public void readyWithoutLedger() {
        readiness = Optional::empty;
    }

    public String url() {
        return "http://" + authority(server.port());
    }

    public LedgerClient start(Target target) {
        Kafka kafka = own(new EmbeddedBroker(folder().broker(), folder().id(), settings.kafkaPort()))
                .kafka();
        Topics.create(kafka, settings.partitions());
        SchemaCatalog schemas = SchemaCatalog.open(kafka);
        Codecs codecs = Codecs.of(schemas);
        Ledger ledger = own(new Ledger(kafka, codecs, folder().state(), folder().id(), lifetime::fail));
        Follower follower = own(new Follower(kafka, codecs, lifetime::fail));
        server.serve(follower, schemas);

        LedgerClient client = new LedgerClient(kafka, codecs, follower);
        client.checkOwner(target.id());
        own(new Watchdog(follower, target, server.metrics()));
        Writers writers = own(new Writers(target, client, server.metrics(), lifetime));
        readiness =
                () -> ledger.isRunning() ? writers.whyNotReady() : Optional.of("the ledger's topology is not running");
        return client;
    }

    /** Returns false if the process is to end first. */
    public boolean awaitReady() {
        long warnAt = System.nanoTime() + SLOW_START.toNanos();
        while (readiness.get().isPresent()) {
            if (System.nanoTime() - warnAt > 0) {
                warnAt += SLOW_START.toNanos();
                readiness.get().ifPresent(reason -> LOG.warn("Not ready yet: {}", reason));
            }
            if (lifetime.endsWithin(READY_POLL)) {
                return false;
            }
        }
        return true;
    }

    @Override
    public void close() {
        readiness = () -> Optional.of("stopping");
        while (!parts.isEmpty()) {
            AutoCloseable part = parts.pop();
            try {
                part.close();
            } catch (Exception e) {
                LOG.warn("{} did not stop cleanly: {}", part.getClass().getSimpleName(), e.toString());
            }
        }
    }

    private String authority(int port) {
        return (settings.listen().contains(":") ? "[" + settings.listen() + "]" : settings.listen()) + ":" + port;
    }
}
