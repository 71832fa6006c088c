package dev.berth.kube.gang;

import io.fabric8.kubernetes.api.model.Pod;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The pods of each gang, finished ones too. */
public final class GangIndex {
    private final Map<String, GangRef> gangByPod = new HashMap<>();
    private final Map<GangRef, Map<String, Pod>> podsByGang = new HashMap<>();

    /** Takes a pod's key and the pod, or null if it is gone. Tells each gang that this may have changed. */
    public void update(String key, @Nullable Pod pod, Consumer<GangRef> changed) {
        GangRef before = gangByPod.remove(key);
        if (before != null) {
            podsByGang.computeIfPresent(
                    before, (same, pods) -> pods.remove(key) != null && pods.isEmpty() ? null : pods);
            changed.accept(before);
        }
        GangRef now = pod == null ? null : GangRef.of(pod);
        if (pod != null && now != null) {
            gangByPod.put(key, now);
            podsByGang.computeIfAbsent(now, unused -> new TreeMap<>()).put(key, pod);
            changed.accept(now);
        }
    }

    public Collection<Pod> podsOf(GangRef gang) {
        return podsByGang.getOrDefault(gang, Map.of()).values();
    }
}
