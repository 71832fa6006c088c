package dev.berth.simulator;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.MetadataPatch;
import dev.berth.kube.Pods;
import dev.berth.kube.hami.HamiDecision;
import dev.berth.kube.hami.NodeLock;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * The Allocate call of HAMi's device plugin, with the same reads and writes in the same order. It shares no parsing with
 * Berth's own reading of these annotations, so that it can be a witness against it.
 */
final class HamiPlugin {
    private static final int RELEASE_TRIES = 5;

    /** Allocate returned an error. */
    static final class Failed extends Exception {
        private static final long serialVersionUID = 1;

        Failed(String message) {
            super(message);
        }
    }

    /** The cards that a call was given, and the pod that they were meant for. */
    record Served(String podUid, String group) {}

    private final ApiServer api;
    private final String node;
    private final Plugin version;
    private final Faults faults;

    HamiPlugin(ApiServer api, String node, Plugin version, Faults faults) {
        this.api = api;
        this.node = node;
        this.version = version;
        this.faults = faults;
    }

    /** The kubelet says how many devices it wants, and nothing of the pod that it wants them for. */
    Served allocate(long count) throws Failed {
        Pod pod = findPod();
        List<String> groups = new ArrayList<>(
                List.of(annotation(pod, HamiDecision.TO_ALLOCATE).split(";", -1)));
        if (!version.keepsEmptyGroups()) {
            groups.removeIf(String::isEmpty);
        }
        String group =
                groups.stream().filter(each -> each.contains(",")).findFirst().orElse(null);
        if (group == null || group.chars().filter(c -> c == ':').count() != count) {
            finish(pod, "failed");
            throw new Failed(group == null ? "device request not found" : "device number not matched");
        }
        groups.set(groups.indexOf(group), "");
        faults.before(Faults.Step.ERASE_GROUP, pod);
        api.patch(pod, MetadataPatch.ifSame(pod).annotate(HamiDecision.TO_ALLOCATE, String.join(";", groups) + ";"));

        Pod reread = api.readPod(
                        pod.getMetadata().getNamespace(), pod.getMetadata().getName())
                .orElse(null);
        if (reread != null && !annotation(reread, HamiDecision.TO_ALLOCATE).contains("NVIDIA")) {
            finish(pod, "success");
        }
        return new Served(Pods.uid(pod), group);
    }

    private Pod findPod() throws Failed {
        String[] lock = annotation(liveNode(), NodeLock.ANNOTATION).split(",", -1);
        if (lock.length == 3) {
            return api.readPod(lock[1], lock[2])
                    .orElseThrow(() -> new Failed("the pod that the lock names was not found"));
        }
        if (lock.length != 1) {
            throw new Failed("malformed lock");
        }
        Set<String> phases = version.fallsBackToServedPods() ? Set.of("allocating", "success") : Set.of("allocating");
        return api.readPodsOn(node).stream()
                .filter(pod -> Pods.phase(pod).equals("Pending")
                        && !annotation(pod, HamiDecision.BIND_TIME).isEmpty()
                        && annotation(pod, HamiDecision.NODE).equals(node)
                        && phases.contains(annotation(pod, HamiDecision.BIND_PHASE)))
                .findFirst()
                .orElseThrow(() -> new Failed("no binding pod found on node " + node));
    }

    private void finish(Pod pod, String phase) throws Failed {
        faults.before(Faults.Step.SET_PHASE, pod);
        api.patch(pod, MetadataPatch.ifSame(pod).annotate(HamiDecision.BIND_PHASE, phase));
        String owner =
                "," + pod.getMetadata().getNamespace() + "," + pod.getMetadata().getName();
        for (int tries = 0; tries < RELEASE_TRIES; tries++) {
            Node live = liveNode();
            if ((tries == 0 || version.rechecksLockOwner())
                    && !annotation(live, NodeLock.ANNOTATION).endsWith(owner)) {
                return;
            }
            faults.before(Faults.Step.RELEASE_LOCK, pod);
            try {
                api.patch(live, MetadataPatch.ifUnchanged(live).annotate(NodeLock.ANNOTATION, null));
                return;
            } catch (ApiException e) {
                if (!e.isConflict()) {
                    return; // The plugin logs it, and the allocation stands.
                }
            }
        }
    }

    private Node liveNode() throws Failed {
        return api.readNode(node).orElseThrow(() -> new Failed("the node was not found"));
    }

    private static String annotation(HasMetadata object, String key) {
        return requireNonNullElse(Pods.annotation(object, key), "");
    }
}
