package dev.berth.app.rig;

import dev.berth.kube.Pods;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceRequestAllocationResult;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.client.Watch;
import io.fabric8.kubernetes.client.Watcher;
import io.fabric8.kubernetes.client.WatcherException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Judges claims and their pods from the API server alone, with none of Berth's own parsing or fitting. */
public record ClaimAudit(ControlPlane plane) {
    /** The devices that the claim has to itself, as driver/pool/name. */
    public static List<String> exclusiveDevices(ResourceClaim claim) {
        return results(claim).stream()
                .filter(result -> result.getShareID() == null && result.getAdminAccess() == null)
                .map(result -> result.getDriver() + "/" + result.getPool() + "/" + result.getDevice())
                .toList();
    }

    public static List<DeviceRequestAllocationResult> results(ResourceClaim claim) {
        return claim.getStatus() == null || claim.getStatus().getAllocation() == null
                ? List.of()
                : claim.getStatus().getAllocation().getDevices().getResults();
    }

    public List<ResourceClaim> claims() {
        return plane.admin()
                .resources(ResourceClaim.class)
                .inAnyNamespace()
                .list()
                .getItems();
    }

    /** For clusters in which each pool is named after its node, and each claim belongs to the pod of its name. */
    public List<String> faults() {
        Map<String, Pod> pods = plane.admin().pods().inAnyNamespace().list().getItems().stream()
                .collect(Collectors.toMap(Pods::key, pod -> pod));
        List<String> faults = new ArrayList<>();
        Set<String> taken = new HashSet<>();
        for (ResourceClaim claim : claims()) {
            Pod pod = pods.get(Pods.key(claim));
            String node = pod == null ? null : pod.getSpec().getNodeName();
            exclusiveDevices(claim).stream()
                    .filter(device -> !taken.add(device))
                    .forEach(device -> faults.add(device + " is in two claims"));
            boolean sound = node == null
                    || (!results(claim).isEmpty()
                            && results(claim).stream()
                                    .allMatch(result -> result.getPool().equals(node))
                            && claim.hasFinalizer("resource.kubernetes.io/delete-protection")
                            && claim.getStatus().getReservedFor().stream()
                                    .anyMatch(consumer -> consumer.getUid().equals(Pods.uid(pod))));
            if (!sound) {
                faults.add(Pods.key(claim) + " does not serve its pod on " + node);
            }
        }
        return faults;
    }

    /** Follows every change of every claim, in the server's order, and notes each moment at which a device is in two. */
    public Watch watchForDoubles(List<String> doubles) {
        Map<String, List<String>> held = new HashMap<>();
        return plane.admin().resources(ResourceClaim.class).inAnyNamespace().watch(new Watcher<>() {
            @Override
            public void eventReceived(Action action, ResourceClaim claim) {
                held.remove(claim.getMetadata().getUid());
                if (action != Action.DELETED) {
                    exclusiveDevices(claim).stream()
                            .filter(device -> held.values().stream().anyMatch(devices -> devices.contains(device)))
                            .forEach(doubles::add);
                    held.put(claim.getMetadata().getUid(), exclusiveDevices(claim));
                }
            }

            @Override
            public void onClose(WatcherException cause) {
                doubles.add("the watch broke: " + cause);
            }
        });
    }
}
