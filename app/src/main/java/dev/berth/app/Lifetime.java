package dev.berth.app;

import dev.berth.ledger.LedgerException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How long the process runs: until a signal asks it to stop, or a part of it fails for good. */
public final class Lifetime {
    private static final Logger LOG = LoggerFactory.getLogger(Lifetime.class);

    private final CompletableFuture<Optional<Throwable>> end = new CompletableFuture<>();

    public void stop() {
        end.complete(Optional.empty());
    }

    public void fail(Throwable cause) {
        end.complete(Optional.of(cause));
    }

    /** Returns whether it is over, having waited at most that long. */
    public boolean endsWithin(Duration wait) {
        return end.thenApply(outcome -> true)
                .completeOnTimeout(false, wait.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    /** Returns after a request to stop, and throws after a failure. */
    public void await() {
        Throwable cause = end.join().orElse(null);
        if (cause instanceof LedgerException known) {
            throw known;
        }
        if (cause != null) {
            LOG.error("A part of Berth has failed", cause);
            throw new Failure("stopped by a failure: " + cause, cause);
        }
    }
}
