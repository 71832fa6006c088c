package dev.berth.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Live reads and writes. Each call blocks, is sent once, and fails with {@link ApiException}. */
public interface ApiServer {
    Optional<Pod> readPod(String namespace, String name);

    Optional<Node> readNode(String name);

    List<Pod> readPodsOn(String node);

    Pod patch(Pod pod, MetadataPatch patch);

    Node patch(Node node, MetadataPatch patch);

    /** Merges annotations and spec fields into a volume or a claim, if it is still at this version. */
    void merge(HasMetadata object, Map<String, String> annotations, Map<String, ?> spec);

    /** Merges the given fields into the pod's status, if the pod is still at this version. */
    void patchStatus(Pod pod, PodStatus fields);

    /** Binds the pod, if it still has this UID and version. */
    void bind(Pod pod, String node);

    void record(Pod pod, PodEvent event);
}
