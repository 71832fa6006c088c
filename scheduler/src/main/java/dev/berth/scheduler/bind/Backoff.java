package dev.berth.scheduler.bind;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** Delays that double. */
public final class Backoff {
    private Backoff() {}

    public static Duration after(int failures, Duration first, Duration longest) {
        return Collections.min(List.of(first.multipliedBy(1L << Math.min(failures - 1, 20)), longest));
    }
}
