package dev.berth.app.check;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.hami.NodeLock;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The usual faults of an installation. */
final class SetUpChecks {
    private static final String PLUGINS = "plugins";
    private static final String LOCKS = "locks";
    private static final String MICROSHIFT = "microshift";

    private static final Pattern COUNTS_PODS = Pattern.compile("v?4\\.(\\d|1[0-8])(\\D.*)?");

    /** After this long HAMi's own scheduler takes a lock over. */
    private static final Duration LOCK_EXPIRY = Duration.ofMinutes(5);

    private SetUpChecks() {}

    /** {@code microShift} is its version, or null on any other distribution. */
    static List<Result> of(Survey survey, @Nullable String microShift) {
        List<Pod> plugins = survey.pods().stream().filter(SetUpChecks::isPlugin).toList();
        Set<String> gpuNodes = GpuNode.in(survey).stream().map(GpuNode::name).collect(Collectors.toSet());
        List<Result> crashing = plugins.stream()
                .filter(SetUpChecks::isCrashLooping)
                .map(pod -> crashing(pod, gpuNodes))
                .toList();
        List<Result> results =
                new ArrayList<>(Result.orPass(crashing, PLUGINS, "no device plugin or DRA driver crash-loops"));
        results.addAll(Result.orPass(
                survey.nodes().stream()
                        .filter(NodeLock::isSet)
                        .flatMap(node -> Stream.ofNullable(stuck(node, survey.mirror())))
                        .toList(),
                LOCKS,
                "no node lock is stuck"));
        if (microShift != null) {
            List<Result> misplaced = plugins.stream()
                    .filter(pod -> pod.getMetadata().getNamespace().equals("kube-system")
                            && COUNTS_PODS.matcher(microShift).matches())
                    .map(
                            pod -> Result.fail(
                                    MICROSHIFT,
                                    Pods.key(pod),
                                    "MicroShift " + microShift
                                            + " counts the pods in kube-system at boot, so this one fails greenboot's check and can roll the system back",
                                    "Install the plugin in a namespace of its own, and delete it from kube-system before the next boot."))
                    .toList();
            results.addAll(Result.orPass(
                    misplaced,
                    MICROSHIFT,
                    "no device plugin stands in the way of greenboot on MicroShift " + microShift));
        }
        return results;
    }

    private static boolean isPlugin(Pod pod) {
        String names = pod.getMetadata().getName()
                + Pods.containers(pod).stream()
                        .map(each -> " " + each.getName() + " " + each.getImage())
                        .collect(Collectors.joining());
        return !Pods.isFinished(pod)
                && (names.contains("device-plugin") || names.contains("dra-driver"))
                && (names.contains("nvidia") || names.contains("hami"));
    }

    /** Between two waits a crashing container runs for a moment, and then shows as terminated. */
    private static boolean isCrashLooping(Pod pod) {
        return Stream.ofNullable(pod.getStatus())
                .flatMap(status -> Stream.concat(
                        status.getInitContainerStatuses().stream(), status.getContainerStatuses().stream()))
                .filter(status -> status.getState() != null)
                .anyMatch(status -> (status.getState().getWaiting() != null
                                && "CrashLoopBackOff"
                                        .equals(status.getState().getWaiting().getReason()))
                        || (status.getState().getTerminated() != null
                                && status.getState().getTerminated().getExitCode() != 0
                                && status.getRestartCount() > 1));
    }

    private static Result crashing(Pod pod, Set<String> gpuNodes) {
        String node = requireNonNullElse(Pods.nodeOf(pod), "");
        return gpuNodes.contains(node)
                ? Result.fail(
                        PLUGINS,
                        Pods.key(pod),
                        "it crash-loops on the GPU node " + node,
                        "Read its log with `kubectl logs --previous`. Usually it cannot load NVML: install the driver and the container toolkit, and give it the nvidia runtime class.")
                : Result.fail(
                        PLUGINS,
                        Pods.key(pod),
                        "it crash-loops on " + node + ", which shows no sign of a GPU",
                        "Keep its DaemonSet to GPU nodes with a nodeSelector, such as nvidia.com/gpu.present=true. For HAMi's, remove the node's label gpu=on.");
    }

    private static @Nullable Result stuck(Node node, Mirror mirror) {
        String name = node.getMetadata().getName();
        String target = NodeLock.target(node);
        Pod pod = target == null ? null : mirror.pod(target);
        String problem;
        if (target == null) {
            problem = "names no pod";
        } else if (pod == null || Pods.isFinished(pod) || Pods.isAcknowledged(pod)) {
            problem = "names the pod " + target + ", which " + (pod == null ? "is gone" : "is past its admission");
        } else if (NodeLock.since(node)
                .filter(since -> since.plus(LOCK_EXPIRY).isBefore(Instant.now()))
                .isPresent()) {
            problem = "has named the pod " + target + " for over " + LOCK_EXPIRY.toMinutes() + " minutes";
        } else {
            return null;
        }
        return Result.fail(
                LOCKS,
                name,
                NodeLock.ANNOTATION + " " + problem,
                "If no pod is starting there, remove it: `kubectl annotate node " + name + " " + NodeLock.ANNOTATION
                        + "-`. If one is, look at the node's kubelet and device plugin.");
    }
}
