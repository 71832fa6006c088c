package dev.berth.simulator;

import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.MetadataPatch;
import dev.berth.kube.Mirror;
import dev.berth.kube.PodEvent;
import dev.berth.kube.Pods;
import dev.berth.kube.dra.ClaimReader;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import io.fabric8.kubernetes.api.model.resource.v1.AllocationResult;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaimBuilder;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaimConsumerReference;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaimStatus;
import java.net.HttpURLConnection;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Pods, nodes and the objects of DRA in memory, with the API server's rules for versions and bindings. It is its own mirror. */
public final class SimulatedCluster implements ApiServer, Mirror {
    private final Map<String, Pod> pods = new ConcurrentHashMap<>();
    private final Map<String, Node> nodes = new ConcurrentHashMap<>();
    private final Map<Class<?>, Map<String, HasMetadata>> others = new ConcurrentHashMap<>();
    private final List<Listener> listeners = new CopyOnWriteArrayList<>();
    private final AtomicLong versions = new AtomicLong();

    public Pod create(Pod manifest) {
        Pod pod = new PodBuilder(manifest)
                .withStatus(new PodStatusBuilder().withPhase("Pending").build())
                .build();
        pod.getMetadata().setUid(UUID.randomUUID().toString());
        pod.getMetadata()
                .setCreationTimestamp(
                        Instant.now().truncatedTo(ChronoUnit.SECONDS).toString());
        pods.put(Pods.key(pod), stamped(pod));
        return announce(pod);
    }

    public void delete(String key) {
        Pod pod = pods.remove(key);
        if (pod != null) {
            announce(pod);
            // As Kubernetes' controllers do with a claim that was made for one pod.
            ClaimReader.usesOf(pod).stream()
                    .map(use -> ofKind(ResourceClaim.class).remove(use.getName()))
                    .filter(Objects::nonNull)
                    .forEach(this::announceOther);
        }
    }

    /** Adds or replaces an object that is neither a pod nor a node. */
    public void put(HasMetadata object) {
        ObjectMeta metadata = object.getMetadata();
        metadata.setUid(UUID.randomUUID().toString());
        ofKind(object.getClass())
                .put(metadata.getNamespace() == null ? metadata.getName() : Pods.key(object), stamped(object));
        announceOther(object);
    }

    /** Adds the node, or writes its registration again as a device plugin would, keeping other annotations. */
    public void register(Node registration) {
        announce(nodes.compute(registration.getMetadata().getName(), (name, old) -> {
            Node node = new NodeBuilder(registration).build();
            if (old != null) {
                old.getMetadata().getAnnotations().forEach(node.getMetadata().getAnnotations()::putIfAbsent);
            }
            return stamped(node);
        }));
    }

    @Override
    public Optional<Pod> readPod(String namespace, String name) {
        return Optional.ofNullable(pods.get(namespace + "/" + name));
    }

    @Override
    public Optional<Node> readNode(String name) {
        return Optional.ofNullable(nodes.get(name));
    }

    @Override
    public List<Pod> readPodsOn(String node) {
        return podsOn(node);
    }

    @Override
    public Pod patch(Pod pod, MetadataPatch patch) {
        return update(pod, patch, next -> {});
    }

    @Override
    public Node patch(Node node, MetadataPatch patch) {
        return announce(nodes.compute(
                node.getMetadata().getName(),
                (name, old) -> patched(new NodeBuilder(existing(old, name)).build(), patch)));
    }

    @Override
    public void patchStatus(Pod pod, PodStatus fields) {
        update(pod, MetadataPatch.ifUnchanged(pod), next -> {
            PodStatus status = next.getStatus();
            Optional.ofNullable(fields.getPhase()).ifPresent(status::setPhase);
            Optional.ofNullable(fields.getStartTime()).ifPresent(status::setStartTime);
            if (!fields.getConditions().isEmpty()) {
                status.setConditions(fields.getConditions());
            }
        });
    }

    @Override
    public void bind(Pod pod, String node) {
        update(pod, MetadataPatch.ifUnchanged(pod), next -> {
            if (Pods.nodeOf(next) != null) {
                throw new ApiException(
                        HttpURLConnection.HTTP_CONFLICT, Pods.key(next) + " is already assigned to a node");
            }
            next.getSpec().setNodeName(node);
            next.getStatus()
                    .setConditions(List.of(new PodConditionBuilder()
                            .withType("PodScheduled")
                            .withStatus("True")
                            .build()));
        });
    }

    @Override
    public void delete(Pod pod, boolean dryRun) {
        if (!dryRun
                && Pods.uid(existing(pods.get(Pods.key(pod)), Pods.key(pod))).equals(Pods.uid(pod))) {
            delete(Pods.key(pod));
        }
    }

    @Override
    public void mergeGroupStatus(HasMetadata group, Map<String, ?> status) {
        throw new ApiException(HttpURLConnection.HTTP_NOT_FOUND, "the simulated cluster has no PodGroups");
    }

    @Override
    public void record(Pod pod, PodEvent event) {
        // Nothing reads Events here.
    }

    @Override
    public void merge(HasMetadata object, Map<String, String> annotations, Map<String, ?> spec) {
        throw new ApiException(HttpURLConnection.HTTP_NOT_FOUND, "the simulated cluster has no " + object.getPlural());
    }

    @Override
    public Optional<ResourceClaim> readClaim(String namespace, String name) {
        return Optional.ofNullable(get(ResourceClaim.class, namespace + "/" + name));
    }

    @Override
    public ResourceClaim mark(ResourceClaim claim, Map<String, String> annotations, List<String> finalizers) {
        return update(claim, next -> {
            next.getMetadata().getAnnotations().putAll(annotations);
            next.getMetadata().setFinalizers(finalizers);
        });
    }

    @Override
    public ResourceClaim reserve(
            ResourceClaim claim,
            @Nullable AllocationResult allocation,
            List<ResourceClaimConsumerReference> consumers) {
        return update(
                claim,
                next -> next.setStatus(new ResourceClaimStatus(
                        allocation == null ? ClaimReader.allocationOf(next) : allocation, List.of(), consumers)));
    }

    @Override
    public void deallocate(ResourceClaim claim) {
        update(claim, next -> next.setStatus(null));
    }

    @Override
    public <T extends HasMetadata> @Nullable T get(Class<T> kind, String key) {
        return kind.cast(ofKind(kind).get(key));
    }

    @Override
    public <T extends HasMetadata> List<T> list(Class<T> kind) {
        return ofKind(kind).values().stream().map(kind::cast).toList();
    }

    @Override
    public long spell() {
        return 1;
    }

    @Override
    public @Nullable Pod pod(String key) {
        return pods.get(key);
    }

    @Override
    public @Nullable Node node(String name) {
        return nodes.get(name);
    }

    @Override
    public List<Pod> pods() {
        return List.copyOf(pods.values());
    }

    @Override
    public List<Node> nodes() {
        return List.copyOf(nodes.values());
    }

    @Override
    public List<Pod> podsOn(String node) {
        return pods.values().stream()
                .filter(pod -> node.equals(Pods.nodeOf(pod)))
                .toList();
    }

    @Override
    public Runnable subscribe(Listener listener) {
        listeners.add(listener);
        return () -> listeners.remove(listener);
    }

    private Pod update(Pod pod, MetadataPatch patch, Consumer<Pod> change) {
        return announce(pods.compute(Pods.key(pod), (key, old) -> {
            Pod next = patched(new PodBuilder(existing(old, key)).build(), patch);
            change.accept(next);
            return next;
        }));
    }

    private ResourceClaim update(ResourceClaim claim, Consumer<ResourceClaim> change) {
        return (ResourceClaim) announceOther(ofKind(ResourceClaim.class).compute(Pods.key(claim), (key, old) -> {
            ResourceClaim next = patched(
                    new ResourceClaimBuilder((ResourceClaim) existing(old, key)).build(),
                    MetadataPatch.ifUnchanged(claim));
            change.accept(next);
            return next;
        }));
    }

    private Map<String, HasMetadata> ofKind(Class<?> kind) {
        return others.computeIfAbsent(kind, unused -> new ConcurrentHashMap<>());
    }

    private HasMetadata announceOther(HasMetadata object) {
        listeners.forEach(listener -> listener.otherChanged(object));
        return object;
    }

    private <T extends HasMetadata> T patched(T copy, MetadataPatch patch) {
        ObjectMeta metadata = copy.getMetadata();
        patch.preconditions().forEach((field, value) -> {
            if (!value.equals(field.equals("uid") ? metadata.getUid() : metadata.getResourceVersion())) {
                throw new ApiException(HttpURLConnection.HTTP_CONFLICT, metadata.getName() + " has been modified");
            }
        });
        patch.annotations().forEach((key, value) -> metadata.getAnnotations().compute(key, (same, old) -> value));
        patch.labels().forEach((key, value) -> metadata.getLabels().compute(key, (same, old) -> value));
        return stamped(copy);
    }

    private <T extends HasMetadata> T stamped(T object) {
        object.getMetadata().setResourceVersion(Long.toString(versions.incrementAndGet()));
        return object;
    }

    private static <T> T existing(@Nullable T object, String name) {
        if (object == null) {
            throw new ApiException(HttpURLConnection.HTTP_NOT_FOUND, name + " was not found");
        }
        return object;
    }

    private Pod announce(Pod pod) {
        listeners.forEach(listener -> listener.podChanged(pod));
        return pod;
    }

    private Node announce(Node node) {
        listeners.forEach(listener -> listener.nodeChanged(node.getMetadata().getName()));
        return node;
    }
}
