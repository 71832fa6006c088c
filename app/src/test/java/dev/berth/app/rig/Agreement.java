package dev.berth.app.rig;

import dev.berth.kube.Pods;
import dev.berth.kube.hami.HamiSettings;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Compares the ledger with the API server, pod for pod. */
public final class Agreement {
    private record Held(String node, boolean bound, Map<String, List<Long>> shares) {}

    private Agreement() {}

    public static List<String> differences(ControlPlane plane, BerthProcess berth) {
        Map<String, Held> cluster = new HashMap<>();
        for (Pod pod : plane.admin().pods().inAnyNamespace().list().getItems()) {
            if (Pods.nodeOf(pod) != null && !Pods.isFinished(pod) && HamiSettings.DEFAULTS.wantsCards(pod)) {
                cluster.put(Pods.uid(pod), new Held(Pods.nodeOf(pod), true, Audit.shares(pod)));
            }
        }
        Map<String, Held> ledger = new HashMap<>();
        for (JsonNode item : berth.list("allocations?limit=1000")) {
            Map<String, List<Long>> shares = new TreeMap<>();
            if (item.path("identified").asBoolean()) {
                item.path("devices")
                        .forEach(share -> shares.put(
                                share.path("id").asString(),
                                List.of(
                                        share.path("memoryMiB").asLong(),
                                        share.path("cores").asLong())));
            }
            ledger.put(
                    item.path("uid").asString(),
                    new Held(item.path("node").asString(), item.path("bound").asBoolean(), shares));
        }
        return Stream.concat(cluster.keySet().stream(), ledger.keySet().stream())
                .distinct()
                .filter(uid -> !Objects.equals(cluster.get(uid), ledger.get(uid)))
                .map(uid -> uid + ": the cluster has " + cluster.get(uid) + ", the ledger " + ledger.get(uid))
                .toList();
    }
}
