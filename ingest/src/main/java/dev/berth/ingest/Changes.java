package dev.berth.ingest;

import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.storage.CSINode;
import io.fabric8.kubernetes.api.model.storage.VolumeAttachment;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** The objects that have changed since they were last read. It holds names only, so a burst on one object costs one. */
final class Changes implements Mirror.Listener {
    /** Past this many, as when Kafka is down through heavy churn, a full list is cheaper than the names. */
    private static final int NAMES_MAX = 200_000;

    /** {@code others}: some namespace, quota or storage object has changed. */
    record Taken(Set<String> nodes, Set<String> pods, boolean others, boolean overflowed) {}

    private Set<String> nodes = new LinkedHashSet<>();
    private Set<String> pods = new LinkedHashSet<>();
    private boolean others;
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

    @Override
    public synchronized void otherChanged(HasMetadata object) {
        if (object instanceof CSINode) {
            nodes.add(object.getMetadata().getName());
        } else if (object instanceof VolumeAttachment attachment) {
            nodes.add(attachment.getSpec().getNodeName());
        } else {
            others = true;
        }
        changed();
    }

    /** Returns as soon as anything has changed, and otherwise after that long. */
    synchronized Taken take(Duration atMost) throws InterruptedException {
        if (nodes.isEmpty() && pods.isEmpty() && !others) {
            TimeUnit.NANOSECONDS.timedWait(this, atMost.toNanos());
        }
        Taken taken = new Taken(nodes, pods, others, overflowed);
        others = false;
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
