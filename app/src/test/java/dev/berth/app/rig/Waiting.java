package dev.berth.app.rig;

import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** Patience for what must happen eventually. The limits are generous: speed is for the benchmarks to show. */
public final class Waiting {
    private Waiting() {}

    public static ConditionFactory within(Duration limit) {
        return Awaitility.await()
                .atMost(limit)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(25))
                .pollInSameThread()
                .dontCatchUncaughtExceptions();
    }

    public static void eventually(org.awaitility.core.ThrowingRunnable assertion) {
        within(Duration.ofSeconds(60)).untilAsserted(assertion);
    }
}
