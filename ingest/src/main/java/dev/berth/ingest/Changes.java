package dev.berth.ingest;

import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** The objects that have changed since they were last read. It holds names only, so a burst on one object costs one. */
final class Changes implements Mirror.Listener {
    /** Past this many, as when Kafka is down through heavy churn, a full list is cheaper than the names. */
    private static final int NAMES_MAX = 200_000;

    record Taken(Set<String> nodes, Set<String> pods, boolean overflowed) {}

    private Set<String> nodes = new LinkedHashSet<>();
    private Set<String> pods = new LinkedHashSet<>();
    private boolean overflowed;

    @Override
    public synchronized void podChanged(Pod pod) {
        pods.add(Pods.key(pod));
        changed();
    }

    @Override
    public synchronized void nodeChanged(String name) {
        nodes.add(name);
        changed();
    }

    /** Returns as soon as anything has changed, and otherwise after that long. */
    synchronized Taken take(Duration atMost) throws InterruptedException {
        if (nodes.isEmpty() && pods.isEmpty()) {
            TimeUnit.NANOSECONDS.timedWait(this, atMost.toNanos());
        }
        Taken taken = new Taken(nodes, pods, overflowed);
        nodes = new LinkedHashSet<>();
        pods = new LinkedHashSet<>();
        overflowed = false;
        return taken;
    }

    private void changed() {
        if (nodes.size() + pods.size() > NAMES_MAX) {
            nodes.clear();
            pods.clear();
            overflowed = true;
        }
        notifyAll();
    }
}
