package dev.berth.app;

import static java.util.Objects.requireNonNull;

import dev.berth.ingest.Ingest;
import dev.berth.kube.Leadership;
import dev.berth.ledger.client.LedgerClient;
import dev.berth.ledger.client.Session;
import dev.berth.scheduler.Scheduler;
import dev.berth.schemas.WriterRole;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs ingest and the scheduler for as long as this process leads, and starts them afresh each time it does. */
final class Writers implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Writers.class);
    private static final Duration TERM_CHECK = Duration.ofMillis(100);
    private static final Duration BETWEEN_TERMS = Duration.ofSeconds(1);
    private static final Duration STOP_WITHIN = Duration.ofSeconds(10);

    private final Target target;
    private final LedgerClient ledger;
    private final MeterRegistry metrics;
    private final Lifetime lifetime;
    private final AtomicInteger rolesWithEpoch = new AtomicInteger();
    private final Thread thread = new Thread(this::serveTerms, "berth-leadership");

    Writers(Target target, LedgerClient ledger, MeterRegistry metrics, Lifetime lifetime) {
        this.target = target;
        this.ledger = ledger;
        this.metrics = metrics;
        this.lifetime = lifetime;
        thread.start();
    }

    Optional<String> whyNotReady() {
        if (!target.mirror().isLive()) {
            return Optional.of("the cluster is not being watched");
        }
        if (target.leadership().isStandby()) {
            return Optional.empty();
        }
        if (rolesWithEpoch.get() < target.roles().size()) {
            return Optional.of("waiting for the Lease and the ledger's epochs");
        }
        return ledger.follower().header(target.id().name()).getSynced()
                ? Optional.empty()
                : Optional.of("the ledger is reconciling with the cluster");
    }

    @Override
    public void close() throws InterruptedException {
        thread.interrupt();
        thread.join(STOP_WITHIN.toMillis());
    }

    private void serveTerms() {
        try {
            while (true) {
                try (Leadership.Term term = target.leadership().await()) {
                    LOG.warn("Stopped placing pods: {}", serve(term));
                }
                Thread.sleep(BETWEEN_TERMS.toMillis());
            }
        } catch (InterruptedException e) {
            LOG.debug("The writers have stopped");
        } catch (ExecutionException e) {
            lifetime.fail(requireNonNull(e.getCause()));
        } catch (RuntimeException e) {
            lifetime.fail(e);
        }
    }

    /** Returns why the term ended. */
    private String serve(Leadership.Term term) throws InterruptedException, ExecutionException {
        ExecutorService threads = Executors.newCachedThreadPool();
        CompletionService<String> roles = new ExecutorCompletionService<>(threads);
        try {
            for (WriterRole role : target.roles()) {
                Future<String> unused = roles.submit(() -> play(role));
            }
            while (!term.isOver()) {
                Future<String> ended = roles.poll(TERM_CHECK.toMillis(), TimeUnit.MILLISECONDS);
                if (ended != null) {
                    return ended.get();
                }
            }
            return "the Lease could not be renewed";
        } finally {
            threads.shutdownNow();
            threads.awaitTermination(STOP_WITHIN.toMillis(), TimeUnit.MILLISECONDS);
        }
    }

    private String play(WriterRole role) throws InterruptedException {
        Thread.currentThread().setName("berth-" + role.name().toLowerCase(Locale.ROOT));
        try (Session session = ledger.open(target.id(), role)) {
            rolesWithEpoch.incrementAndGet();
            try {
                run(role, session);
            } finally {
                rolesWithEpoch.decrementAndGet();
            }
            throw new IllegalStateException(role + " returned, though it runs until it is stopped");
        } catch (Session.Superseded e) {
            return requireNonNull(e.getMessage());
        }
    }

    private void run(WriterRole role, Session session) throws InterruptedException {
        if (role == WriterRole.INGEST) {
            new Ingest(target.mirror(), session, target.remit()).run();
            return;
        }
        try (Scheduler scheduler = new Scheduler(session, target.api(), target.mirror(), target.remit(), metrics)) {
            scheduler.run();
        }
    }
}
