package dev.berth.simulator;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.client.ClusterException;
import dev.berth.kube.hami.HamiCards;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.kube.hami.NodeLock;
import dev.berth.kube.plugin.CountedGpus;
import dev.berth.kube.read.DeviceRequests;
import io.fabric8.kubernetes.api.model.DeleteOptions;
import io.fabric8.kubernetes.api.model.DeleteOptionsBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceClass;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Fake GPUs in a real cluster. Every node that it changes is marked, and it changes no node that shows signs of real ones. */
public record MockFleet(KubernetesClient client) {
    private static final String MARK = "berth.dev/mock";
    private static final String CREATED = "created";
    private static final String DRESSED = "dressed";
    private static final String HEARTBEATS = "kube-node-lease";
    private static final int CARD_MIB = 81920;
    private static final int HEARTBEAT_VALID_SECONDS = 40;
    private static final List<String> LABELS =
            List.of(MARK, Plugin.LABEL, "nvidia.com/gpu.product", "nvidia.com/gpu.count", "nvidia.com/gpu.memory");

    private static final List<String> ANNOTATIONS =
            List.of(HamiCards.REGISTER, CountedGpus.VOUCHED, NodeLock.ANNOTATION);
    private static final Pattern GPU_SIGN = Pattern.compile(
            "nvidia\\.com/(gpu(?!\\.deploy).*|mig.*)|feature\\.node\\.kubernetes\\.io/pci-(030[02]_)?10de.*|hami\\.io/node-.*register.*|amd\\.com/gpu.*|huawei\\.com/Ascend.*"
                    + "|gpu|.*accelerator.*|" + DeviceRequests.OTHER_VENDORS);

    /** Creates the node, or brings one that an earlier run created up to date. */
    public void create(String name, int gpus, Plugin plugin) {
        Node existing = client.nodes().withName(name).get();
        if (existing == null) {
            client.resource(new MockNode(name, plugin).label(MARK, CREATED).build())
                    .create();
        } else if (!CREATED.equals(existing.getMetadata().getLabels().get(MARK))) {
            throw new ClusterException("the node " + name + " exists, and is not a mock");
        }
        fit(name, gpus, plugin, CREATED, true, existing == null);
        // The API server taints a new node as not ready. The soft taint steers a real scheduler's pods to real nodes.
        Map<String, String> taint = Map.of("key", MARK, "effect", "PreferNoSchedule");
        merge(name, "", Map.of("spec", Map.of("taints", List.of(taint))));
        merge(
                name,
                "status",
                Map.of("status", Map.of("conditions", List.of(Map.of("type", "Ready", "status", "True")))));
    }

    /** Gives an existing node fake GPUs. If it has a kubelet, that one goes on running its pods. */
    public void dress(String name, int gpus, Plugin plugin) {
        Node node = client.nodes().withName(name).get();
        if (node == null) {
            throw new ClusterException("the node " + name + " does not exist");
        }
        String mark = node.getMetadata().getLabels().get(MARK);
        Optional<String> sign = Stream.of(
                        node.getMetadata().getLabels().keySet(),
                        node.getMetadata().getAnnotations().keySet(),
                        node.getStatus().getCapacity().keySet())
                .flatMap(Set::stream)
                .filter(key -> GPU_SIGN.matcher(key).matches()
                        && !"false".equals(node.getMetadata().getLabels().get(key)))
                .filter(key -> mark == null
                        || !(LABELS.contains(key) || ANNOTATIONS.contains(key) || key.equals(HamiRequests.GPU)))
                .findFirst()
                .or(() -> hasRealSlices(name) ? Optional.of("a ResourceSlice") : Optional.empty());
        if (sign.isPresent()) {
            throw new ClusterException(
                    "the node " + name + " may have real GPUs, as it has " + sign.get() + "; it was left alone");
        }
        NodeSystemInfo system = node.getStatus().getNodeInfo();
        boolean hasKubelet = system != null
                && !requireNonNullElse(system.getKubeletVersion(), "").isEmpty();
        fit(name, gpus, plugin, requireNonNullElse(mark, DRESSED), !hasKubelet, mark == null);
    }

    /** Returns a line for each node that it deleted or restored. */
    public List<String> clean() {
        List<String> done = new ArrayList<>();
        if (servesDra()) {
            client.resources(ResourceSlice.class).withLabel(MARK).delete();
            client.resources(DeviceClass.class)
                    .withLabel(MARK)
                    .delete()
                    .forEach(deleted -> done.add("Deleted the device class " + deleted.getName()));
        }
        for (Node node : client.nodes().withLabel(MARK).list().getItems()) {
            String name = node.getMetadata().getName();
            if (CREATED.equals(node.getMetadata().getLabels().get(MARK))) {
                client.leases().inNamespace(HEARTBEATS).withName(name).delete();
                client.resource(node).delete();
                done.add("Deleted " + name);
            } else {
                setCount(name, null);
                merge(
                        name,
                        "",
                        Map.of("metadata", Map.of("labels", absent(LABELS), "annotations", absent(ANNOTATIONS))));
                done.add("Restored " + name);
            }
        }
        return done;
    }

    /** What a kubelet does so that its node stays ready. */
    public void heartbeat(Mirror mirror) {
        for (Node node : mirror.nodes()) {
            if (CREATED.equals(node.getMetadata().getLabels().get(MARK))) {
                String name = node.getMetadata().getName();
                Lease lease = new LeaseBuilder()
                        .withNewMetadata()
                        .withNamespace(HEARTBEATS)
                        .withName(name)
                        .endMetadata()
                        .withNewSpec()
                        .withHolderIdentity(name)
                        .withLeaseDurationSeconds(HEARTBEAT_VALID_SECONDS)
                        .withRenewTime(ZonedDateTime.now(ZoneOffset.UTC))
                        .endSpec()
                        .build();
                client.resource(lease).forceConflicts().serverSideApply();
            }
        }
    }

    /** A pod that is being deleted stays until its kubelet says that it has stopped. */
    public void finishDeletions(Mirror mirror) {
        for (Pod pod : mirror.pods()) {
            String node = Pods.nodeOf(pod);
            if (pod.getMetadata().getDeletionTimestamp() != null
                    && node != null
                    && Plugin.of(mirror.node(node)) != null) {
                DeleteOptions now = new DeleteOptionsBuilder()
                        .withGracePeriodSeconds(0L)
                        .withNewPreconditions(null, Pods.uid(pod))
                        .build();
                client.raw(
                        "/api/v1/namespaces/" + pod.getMetadata().getNamespace() + "/pods/"
                                + pod.getMetadata().getName(),
                        "DELETE",
                        now);
            }
        }
    }

    private boolean servesDra() {
        return client.getApiResources(HasMetadata.getApiVersion(ResourceSlice.class)) != null;
    }

    private boolean hasRealSlices(String node) {
        return servesDra()
                && !client.resources(ResourceSlice.class)
                        .withField("spec.nodeName", node)
                        .withoutLabel(MARK)
                        .list()
                        .getItems()
                        .isEmpty();
    }

    /** Adds the device class that claims for the mock's cards name, unless the cluster has one. */
    public void prepare(Plugin plugin) {
        if (plugin == Plugin.DRA && !servesDra()) {
            throw new ClusterException(
                    "the API server does not serve resource.k8s.io/v1, which came with Kubernetes 1.34");
        }
        DeviceClass deviceClass = MockClaims.deviceClass();
        if (plugin == Plugin.DRA && client.resource(deviceClass).get() == null) {
            deviceClass.getMetadata().setLabels(Map.of(MARK, CREATED));
            client.resource(deviceClass).create();
        }
    }

    /** The mark goes on first, so that whatever an interrupted run leaves can be cleaned. */
    private void fit(String name, int gpus, Plugin plugin, String mark, boolean played, boolean isNew) {
        MockNode mock = new MockNode(name, plugin).cards(gpus, CARD_MIB).label(MARK, mark);
        Node registration = mock.build();
        Map<String, @Nullable String> labels = absent(LABELS);
        LABELS.stream()
                .filter(key -> played || !key.equals(Plugin.LABEL))
                .forEach(key ->
                        labels.put(key, registration.getMetadata().getLabels().get(key)));
        Map<String, @Nullable String> annotations = new HashMap<>();
        annotations.put(HamiCards.REGISTER, Pods.annotation(registration, HamiCards.REGISTER));
        annotations.put(CountedGpus.VOUCHED, plugin.isHami() ? null : "true"); // It may have been a HAMi mock before.
        merge(name, "", Map.of("metadata", Map.of("labels", labels, "annotations", annotations)));
        setCount(name, registration.getStatus().getCapacity().get(HamiRequests.GPU));
        ResourceSlice slice = mock.slice();
        slice.getMetadata().setLabels(Map.of(MARK, mark));
        if (plugin == Plugin.DRA) {
            client.resource(slice).forceConflicts().serverSideApply();
        } else if (!isNew) {
            client.resource(slice).delete();
        }
    }

    private void setCount(String name, @Nullable Quantity count) {
        Map<String, @Nullable Quantity> gpus = Collections.singletonMap(HamiRequests.GPU, count);
        merge(name, "status", Map.of("status", Map.of("capacity", gpus, "allocatable", gpus)));
    }

    private void merge(String name, String subresource, Map<String, ?> patch) {
        var node = client.nodes().withName(name);
        (subresource.isEmpty() ? node : node.subresource(subresource))
                .patch(
                        PatchContext.of(PatchType.JSON_MERGE),
                        client.getKubernetesSerialization().asJson(patch));
    }

    private static Map<String, @Nullable String> absent(List<String> keys) {
        Map<String, @Nullable String> nulls = new HashMap<>();
        keys.forEach(key -> nulls.put(key, null));
        return nulls;
    }
}
