package dev.berth.ingest;

import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.UntypedKind;
import dev.berth.kube.dra.PoolReader;
import dev.berth.kube.gang.GangRef;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import io.fabric8.kubernetes.api.model.storage.CSINode;
import io.fabric8.kubernetes.api.model.storage.VolumeAttachment;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** The objects that have changed since they were last read. It holds names only, so a burst on one object costs one. */
final class Changes implements Mirror.Listener {
    /** Past this many, as when Kafka is down through heavy churn, a full list is cheaper than the names. */
    private static final int NAMES_MAX = 200_000;

    /**
     * @param kinds of which some object has changed, among those that are read whole and apart
     * @param others whether some object of any other kind has
     */
    record Taken(
            Set<String> nodes,
            Set<String> pods,
            Set<String> claims,
            Set<String> pools,
            Set<GangRef> groups,
            Set<Object> kinds,
            boolean others,
            boolean overflowed) {}

    private Set<String> nodes = new LinkedHashSet<>();
    private Set<String> pods = new LinkedHashSet<>();
    private Set<String> claims = new LinkedHashSet<>();
    private Set<String> pools = new LinkedHashSet<>();
    private Set<GangRef> groups = new LinkedHashSet<>();
    private Set<Object> kinds = new HashSet<>();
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
        if (object instanceof ResourceClaim) {
            claims.add(Pods.key(object));
        } else if (object instanceof ResourceSlice slice) {
            pools.add(PoolReader.nameOf(slice));
        } else if (object instanceof CSINode) {
            nodes.add(object.getMetadata().getName());
        } else if (object instanceof VolumeAttachment attachment) {
            nodes.add(attachment.getSpec().getNodeName());
        } else if (object instanceof PodDisruptionBudget) {
            kinds.add(PodDisruptionBudget.class);
        } else {
            others = true;
        }
        changed();
    }

    @Override
    public synchronized void untypedChanged(UntypedKind kind, HasMetadata object) {
        GangRef gang = GangRef.ofGroup(kind, object);
        if (gang != null) {
            groups.add(gang);
        } else {
            kinds.add(kind);
        }
        changed();
    }

    /** Returns as soon as anything has changed, and otherwise after that long. */
    synchronized Taken take(Duration atMost) throws InterruptedException {
        if (names() == 0 && !others) {
            TimeUnit.NANOSECONDS.timedWait(this, atMost.toNanos());
        }
        Taken taken = new Taken(nodes, pods, claims, pools, groups, kinds, others, overflowed);
        others = false;
        forgetNames();
        overflowed = false;
        return taken;
    }

    private int names() {
        return nodes.size() + pods.size() + claims.size() + pools.size() + groups.size() + kinds.size();
    }

    private void forgetNames() {
        groups = new LinkedHashSet<>();
        kinds = new HashSet<>();
        nodes = new LinkedHashSet<>();
        pods = new LinkedHashSet<>();
        claims = new LinkedHashSet<>();
        pools = new LinkedHashSet<>();
    }

    private void changed() {
        if (names() > NAMES_MAX) {
            forgetNames();
            overflowed = true;
        }
        notifyAll();
    }
}
