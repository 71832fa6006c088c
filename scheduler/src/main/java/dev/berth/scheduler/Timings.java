package dev.berth.scheduler;

import dev.berth.schemas.EventBatch;
import dev.berth.schemas.PodObserved;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/** How long pods wait to be bound, and how far the scheduler is behind the cluster. */
final class Timings {
    private final Map<String, Long> waitingSince = new ConcurrentHashMap<>();
    private final Timer toBind;
    private final Timer lag;

    Timings(MeterRegistry metrics) {
        toBind = timer("berth.time.to.bind", "From the scheduler's first sight of a pod to its Binding", metrics);
        lag = timer(
                "berth.ledger.lag",
                "From ingest's report of a pod to the scheduler's reading it from the ledger",
                metrics);
    }

    void read(EventBatch batch) {
        // Only these carry the time at which they were sent. Others have that of the last tick.
        if (batch.getEvents().stream().anyMatch(PodObserved.class::isInstance)) {
            lag.record(Duration.between(batch.getAt(), Instant.now()));
        }
    }

    void waiting(String uid) {
        waitingSince.putIfAbsent(uid, System.nanoTime());
    }

    void bound(String uid) {
        Long since = waitingSince.remove(uid);
        if (since != null) {
            toBind.record(System.nanoTime() - since, TimeUnit.NANOSECONDS);
        }
    }

    void forget(String uid) {
        waitingSince.remove(uid);
    }

    private static Timer timer(String name, String description, MeterRegistry metrics) {
        Duration[] buckets = LongStream.of(10, 25, 50, 100, 250, 1000, 5000, 30_000, 300_000)
                .mapToObj(Duration::ofMillis)
                .toArray(Duration[]::new);
        return Timer.builder(name)
                .description(description)
                .serviceLevelObjectives(buckets)
                .register(metrics);
    }
}
