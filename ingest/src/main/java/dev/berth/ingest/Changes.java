package dev.berth.ingest;

import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** The objects that have changed since they were last sent. It holds names only, so a burst on one object costs one. */
final class Changes implements Mirror.Listener {
    /** Past this many, as when Kafka is down through heavy churn, a full list is cheaper than the names. */
    private static final int NAMES_MAX = 200_000;

    /** How long news may wait that gives no pod a place. Fewer transactions leave more CPU for binding. */
    private static final Duration ROUTINE_DELAY = Duration.ofMillis(250);

    record Taken(Set<String> nodes, Set<String> pods, boolean overflowed) {}

    private final String schedulerName;
    private final Mirror mirror;
    private Set<String> nodes = new LinkedHashSet<>();
    private Set<String> pods = new LinkedHashSet<>();
    private boolean overflowed;
    private boolean urgent;

    Changes(Mirror mirror, String schedulerName) {
        this.mirror = mirror;
        this.schedulerName = schedulerName;
    }

    @Override
    public void podChanged(Pod pod) {
        String key = Pods.key(pod);
        // A live pod that Berth bound is charged already; that it is bound can wait.
        boolean routine = Pods.nodeOf(pod) != null
                && schedulerName.equals(pod.getSpec().getSchedulerName())
                && !Pods.isFinished(pod)
                && mirror.pod(key) != null;
        synchronized (this) {
            pods.add(key);
            changed(!routine);
        }
    }

    @Override
    public synchronized void nodeChanged(String name) {
        nodes.add(name);
        changed(true);
    }

    /** Returns as soon as there is urgent news, and otherwise after a short while. */
    synchronized Taken take() throws InterruptedException {
        long deadline = System.nanoTime() + ROUTINE_DELAY.toNanos();
        while (!urgent && deadline - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
        Taken taken = new Taken(nodes, pods, overflowed);
        nodes = new LinkedHashSet<>();
        pods = new LinkedHashSet<>();
        overflowed = false;
        urgent = false;
        return taken;
    }

    private void changed(boolean isUrgent) {
        if (nodes.size() + pods.size() > NAMES_MAX) {
            nodes.clear();
            pods.clear();
            overflowed = true;
        }
        if (isUrgent && !urgent) {
            urgent = true;
            notifyAll();
        }
    }
}
