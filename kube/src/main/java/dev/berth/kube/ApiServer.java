package dev.berth.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.resource.v1.AllocationResult;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaimConsumerReference;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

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

    /** Begins the pod's graceful end, if it still has this UID. A dry run only asks whether that would be allowed. */
    void delete(Pod pod, boolean dryRun);

    /** Merges fields into the status of Volcano's PodGroup, if it is still at this version. */
    void mergeGroupStatus(HasMetadata group, Map<String, ?> status);

    Optional<ResourceClaim> readClaim(String namespace, String name);

    /** Merges annotations into the claim and sets its finalizers, if it is still at this version. */
    ResourceClaim mark(ResourceClaim claim, Map<String, String> annotations, List<String> finalizers);

    /** Sets the claim's consumers and, if one is given, its allocation, if it is still at this version. */
    ResourceClaim reserve(
            ResourceClaim claim, @Nullable AllocationResult allocation, List<ResourceClaimConsumerReference> consumers);

    /** Clears all of the claim's status, if it is still at this version. */
    void deallocate(ResourceClaim claim);

    void record(Pod pod, PodEvent event);
}
