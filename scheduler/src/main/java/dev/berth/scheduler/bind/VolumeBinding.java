package dev.berth.scheduler.bind;

import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.read.Selectors;
import dev.berth.kube.read.Volumes;
import dev.berth.schemas.Holding;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Starts the binding of a reservation's late claims, which the volume controller or a provisioner then completes. */
final class VolumeBinding {
    /** As long as kube-scheduler waits. */
    private static final Duration LIMIT = Duration.ofMinutes(10);

    private final Holding holding;
    private final long startedAt = System.nanoTime();

    /** The version at which each claim's object was written, by which a mirror that has not caught up is known. */
    private final Map<String, String> writtenOver = new HashMap<>();

    VolumeBinding(Holding holding) {
        this.holding = holding;
    }

    /** Returns whether every claim is bound. */
    boolean advance(ApiServer api, Mirror mirror) throws Lost {
        boolean allBound = true;
        for (Map.Entry<String, String> each : holding.getVolumes().entrySet()) {
            String key = each.getKey();
            PersistentVolumeClaim claim = mirror.get(PersistentVolumeClaim.class, key);
            PersistentVolume bound = Volumes.boundVolume(mirror, key);
            if (bound != null) {
                checkReach(key, bound, mirror.node(holding.getNode()));
                continue;
            }
            if (claim == null || System.nanoTime() - startedAt > LIMIT.toNanos()) {
                throw Lost.volume(
                        key, claim == null ? "is gone" : "was not bound within " + LIMIT.toMinutes() + " minutes");
            }
            allBound = false;
            if (each.getValue().isEmpty()) {
                askForProvisioning(api, key, claim);
            } else {
                promise(api, key, claim, mirror.get(PersistentVolume.class, each.getValue()));
            }
        }
        return allBound;
    }

    private void checkReach(String key, PersistentVolume volume, @Nullable Node node) throws Lost {
        if (node == null || !Selectors.matches(Volumes.nodeAffinity(volume), node)) {
            throw Lost.volume(key, "was bound to a volume that the node cannot reach");
        }
    }

    private void askForProvisioning(ApiServer api, String key, PersistentVolumeClaim claim) throws Lost {
        String selected = Pods.annotation(claim, Volumes.SELECTED_NODE);
        if (holding.getNode().equals(selected) || isBehind(key, claim)) {
            return;
        }
        if (selected != null || writtenOver.containsKey(key)) {
            throw Lost.volume(
                    key, "cannot be provisioned on this node"); // A provisioner says so by removing the annotation.
        }
        api.merge(claim, Map.of(Volumes.SELECTED_NODE, holding.getNode()), Map.of());
        writtenOver.put(key, claim.getMetadata().getResourceVersion());
    }

    private void promise(ApiServer api, String key, PersistentVolumeClaim claim, @Nullable PersistentVolume volume)
            throws Lost {
        ObjectReference taker = volume == null ? null : volume.getSpec().getClaimRef();
        if (volume == null || (taker != null && !key.equals(taker.getNamespace() + "/" + taker.getName()))) {
            throw Lost.volume(key, "lost its volume");
        }
        if (taker == null && !isBehind(key, volume)) {
            ObjectMeta metadata = claim.getMetadata();
            Map<String, String> reference = Map.of(
                    "apiVersion",
                    "v1",
                    "kind",
                    "PersistentVolumeClaim",
                    "namespace",
                    metadata.getNamespace(),
                    "name",
                    metadata.getName(),
                    "uid",
                    metadata.getUid());
            api.merge(volume, Map.of("pv.kubernetes.io/bound-by-controller", "yes"), Map.of("claimRef", reference));
            writtenOver.put(key, volume.getMetadata().getResourceVersion());
        }
    }

    private boolean isBehind(String key, HasMetadata mirrored) {
        return mirrored.getMetadata().getResourceVersion().equals(writtenOver.get(key));
    }
}
