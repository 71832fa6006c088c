package dev.berth.scheduler.bind;

import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The binder's threads. They run tasks that read the latest state and do whatever it calls for. */
final class Workers implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Workers.class);

    /** Requests in flight. More only queue up in the API server. */
    private static final int THREADS = 32;

    private static final Duration PAUSE_POLL = Duration.ofMillis(50);
    private static final Duration AFTER_CRASH = Duration.ofSeconds(5);

    private final ExecutorService pool =
            Executors.newFixedThreadPool(THREADS, work -> new Thread(work, "berth-binder"));
    private final ScheduledThreadPoolExecutor timers =
            new ScheduledThreadPoolExecutor(1, work -> new Thread(work, "berth-binder-timer"));
    private final BooleanSupplier mayAct;

    Workers(BooleanSupplier mayAct) {
        this.mayAct = mayAct;
        timers.setRemoveOnCancelPolicy(true);
    }

    /** The step returns how soon it wants to run again by itself, or null for not at all. */
    Task task(Supplier<@Nullable Duration> step) {
        return new Task(step);
    }

    @Override
    public void close() {
        pool.shutdownNow();
        timers.shutdownNow();
        try {
            pool.awaitTermination(5, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Runs on one thread at a time, and once more for any number of triggers that come meanwhile. */
    final class Task {
        private final Supplier<@Nullable Duration> step;
        private final AtomicInteger triggers = new AtomicInteger();
        private @Nullable Future<?> timer;

        private Task(Supplier<@Nullable Duration> step) {
            this.step = step;
        }

        void trigger() {
            try {
                if (triggers.getAndIncrement() == 0) {
                    pool.execute(this::drain);
                }
            } catch (RejectedExecutionException e) {
                LOG.debug("The binder has stopped; the next leader resumes from the ledger");
            }
        }

        private void drain() {
            try {
                int seen;
                do {
                    while (!mayAct.getAsBoolean()) {
                        Thread.sleep(PAUSE_POLL.toMillis());
                    }
                    seen = triggers.get();
                    runOnce();
                } while (!triggers.compareAndSet(seen, 0) && !pool.isShutdown());
            } catch (InterruptedException | RejectedExecutionException e) {
                LOG.debug("The binder has stopped in the middle of a task");
            }
        }

        private void runOnce() {
            if (timer != null) {
                timer.cancel(false);
            }
            Duration again;
            try {
                again = step.get();
            } catch (RuntimeException e) {
                LOG.error("A binder task failed, and will run again", e);
                again = AFTER_CRASH;
            }
            timer = again == null ? null : timers.schedule(this::trigger, again.toNanos(), TimeUnit.NANOSECONDS);
        }
    }
}
