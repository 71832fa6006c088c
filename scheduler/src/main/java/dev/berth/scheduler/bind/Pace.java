package dev.berth.scheduler.bind;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/**
 * How long a hand-off may take before its node counts as stalled. When the API server is saturated every node is slow,
 * and moving their pods around would only add to its load, so patience grows with what finished hand-offs took.
 */
final class Pace {
    /** A healthy hand-off takes tens of milliseconds. */
    private static final Duration LEAST_PATIENCE = Duration.ofSeconds(20);

    private static final Duration MOST_PATIENCE = Duration.ofMinutes(3);
    private static final int TIMES_THE_USUAL = 5;
    private static final int SMOOTHING = 32;

    private final AtomicLong usualMillis = new AtomicLong();

    void finishedAfter(Duration time) {
        usualMillis.updateAndGet(usual -> usual + (time.toMillis() - usual) / SMOOTHING);
    }

    Duration patience() {
        long millis = Math.max(LEAST_PATIENCE.toMillis(), TIMES_THE_USUAL * usualMillis.get());
        return Duration.ofMillis(Math.min(millis, MOST_PATIENCE.toMillis()));
    }
}
