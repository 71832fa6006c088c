package dev.berth.app;

import static java.util.Objects.requireNonNull;

import dev.berth.api.QueryServer;
import dev.berth.ledger.Log;
import dev.berth.ledger.client.Follower;
import dev.berth.ledger.client.LedgerClient;
import dev.berth.ledger.streams.Ledger;
import dev.berth.ledger.wire.Codecs;
import io.javalin.util.JavalinBindException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The roles of one process. What can be refused at once, the folder and the port, is taken first. */
public final class Pipeline implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Pipeline.class);
    private static final Duration SLOW_START = Duration.ofSeconds(30);
    private static final Duration READY_POLL = Duration.ofMillis(20);

    /** A port of zero is any free one. Only the broker and the ledger use the data folder. */
    public record Settings(Set<Role> roles, Path dataDir, String listen, int port, Storage storage) {}

    private final Settings settings;
    private final Lifetime lifetime;
    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final @Nullable DataFolder folder;
    private final QueryServer server;
    private volatile Supplier<Optional<String>> readiness = () -> Optional.of("the ledger is starting");

    public Pipeline(Settings settings, Lifetime lifetime) {
        this.settings = settings;
        this.lifetime = lifetime;
        folder = Collections.disjoint(settings.roles(), Set.of(Role.BROKER, Role.LEDGER))
                ? null
                : own(DataFolder.open(settings.dataDir()));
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

    /** With a data folder it outlasts a restart, so that a leader that crashed need not wait out its own Lease. */
    public String identity() {
        return folder == null ? UUID.randomUUID().toString() : folder.id();
    }

    /** For a process whose only role needs no ledger. */
    public void readyWithoutLedger() {
        readiness = Optional::empty;
    }

    public String url() {
        return "http://" + authority(server.port());
    }

    /** The target is the cluster that its writers serve, if it has any. */
    public LedgerClient start(@Nullable Target target) {
        Set<Role> roles = settings.roles();
        Log log = settings.storage().open(folder != null || target != null, () -> requireNonNull(folder), this::own);
        try {
            log.checkNoImportIsUnderWay();
            Codecs codecs = Codecs.of(log);
            Ledger ledger = !roles.contains(Role.LEDGER)
                    ? null
                    : own(new Ledger(
                            log,
                            codecs,
                            requireNonNull(folder).state(),
                            folder.id(),
                            roles.contains(Role.BROKER),
                            lifetime::fail));
            // No cluster's name is empty, so a process that neither answers nor writes follows none.
            String only = roles.contains(Role.API)
                    ? null
                    : target == null ? "" : target.id().name();
            LedgerClient client = new LedgerClient(log, codecs, own(new Follower(log, codecs, only, lifetime::fail)));
            if (roles.contains(Role.API)) {
                server.serve(client);
            }
            Supplier<Optional<String>> ofWriters =
                    target == null ? Optional::empty : startWriters(target, client)::whyNotReady;
            readiness = () -> ledger == null || ledger.isRunning()
                    ? ofWriters.get()
                    : Optional.of("the ledger's topology is not running");
            return client;
        } catch (KafkaException e) {
            throw log.kafka().failure(e);
        }
    }

    private Writers startWriters(Target target, LedgerClient client) {
        client.checkOwner(target.id());
        own(new Watchdog(client.follower(), target, server.metrics()));
        return own(new Writers(target, client, server.metrics(), lifetime));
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
