package dev.berth.simulator;

import dev.berth.kube.hami.HamiCards;
import dev.berth.kube.hami.HamiRequests;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.NodeConditionBuilder;
import io.fabric8.kubernetes.api.model.NodeSpec;
import io.fabric8.kubernetes.api.model.NodeStatusBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceAttribute;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceAttributeBuilder;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceBuilder;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceCapacity;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceTaint;
import io.fabric8.kubernetes.api.model.resource.v1.ResourcePool;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSliceBuilder;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSliceSpec;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;

/** Builds a Node as its kubelet and device plugin would have registered it. */
public final class MockNode {
    private static final int SLOTS = 10;

    private final String name;
    private final Plugin plugin;
    private final Map<String, String> labels = new HashMap<>();
    private final Map<String, Quantity> resources = new HashMap<>(
            Map.of("cpu", new Quantity("128"), "memory", new Quantity("1Ti"), "pods", new Quantity("110")));
    private final Set<Integer> unhealthy = new HashSet<>();
    private String model = "NVIDIA A100-SXM4-80GB";
    private int cards;
    private int memoryMiB;
    private int slots = SLOTS;

    public MockNode(String name, Plugin plugin) {
        this.name = name;
        this.plugin = plugin;
        labels.put("kubernetes.io/hostname", name);
        labels.put(Plugin.LABEL, plugin.name());
    }

    public static String cardId(String node, int index) {
        return "GPU-" + node + "-" + index;
    }

    public MockNode cards(int count, int eachMiB) {
        cards = count;
        memoryMiB = eachMiB;
        return this;
    }

    public MockNode model(String cardModel) {
        model = cardModel;
        return this;
    }

    public MockNode slotsPerCard(int count) {
        slots = count;
        return this;
    }

    public MockNode cardHealth(int index, boolean healthy) {
        if (healthy) {
            unhealthy.remove(index);
        } else {
            unhealthy.add(index);
        }
        return this;
    }

    public MockNode label(String key, String value) {
        labels.put(key, value);
        return this;
    }

    public MockNode resource(String resource, String quantity) {
        resources.put(resource, new Quantity(quantity));
        return this;
    }

    public Node build() {
        Map<String, String> allLabels = new HashMap<>(labels);
        Map<String, String> annotations = new HashMap<>();
        Map<String, Quantity> capacity = new HashMap<>(resources);
        Map<String, Quantity> allocatable = new HashMap<>(resources);
        if (cards > 0 && plugin != Plugin.DRA) {
            int perCard = plugin == Plugin.STOCK ? 1 : slots;
            capacity.put(HamiRequests.GPU, new Quantity(Integer.toString(cards * perCard)));
            allocatable.put(HamiRequests.GPU, new Quantity(Integer.toString((cards - unhealthy.size()) * perCard)));
            if (plugin == Plugin.STOCK) {
                allLabels.put("nvidia.com/gpu.product", model.replace(' ', '-'));
                allLabels.put("nvidia.com/gpu.count", Integer.toString(cards));
                allLabels.put("nvidia.com/gpu.memory", Integer.toString(memoryMiB));
            } else {
                annotations.put(HamiCards.REGISTER, register());
            }
        }
        return new NodeBuilder()
                .withMetadata(new ObjectMetaBuilder()
                        .withName(name)
                        .withLabels(allLabels)
                        .withAnnotations(annotations)
                        .build())
                .withSpec(new NodeSpec())
                .withStatus(new NodeStatusBuilder()
                        .withCapacity(capacity)
                        .withAllocatable(allocatable)
                        .withConditions(new NodeConditionBuilder()
                                .withType("Ready")
                                .withStatus("True")
                                .build())
                        .build())
                .build();
    }

    /** What NVIDIA's DRA driver would publish for the node. */
    public ResourceSlice slice() {
        ResourceSliceSpec spec = new ResourceSliceSpec();
        spec.setDriver(MockClaims.DRIVER);
        spec.setNodeName(name);
        spec.setPool(new ResourcePool(1L, name, 1L));
        for (int index = 0; index < cards; index++) {
            Function<String, DeviceAttribute> text =
                    value -> new DeviceAttributeBuilder().withString(value).build();
            spec.getDevices()
                    .add(new DeviceBuilder()
                            .withName("gpu-" + index)
                            .addToAttributes("type", text.apply("gpu"))
                            .addToAttributes("uuid", text.apply(cardId(name, index)))
                            .addToAttributes("productName", text.apply(model))
                            .addToAttributes("brand", text.apply("Nvidia"))
                            .addToAttributes("resource.kubernetes.io/pcieRoot", text.apply("pci0000:0" + index / 2))
                            .addToAttributes(
                                    "cudaComputeCapability",
                                    new DeviceAttributeBuilder()
                                            .withVersion("8.0.0")
                                            .build())
                            .addToCapacity("memory", new DeviceCapacity(null, new Quantity(memoryMiB + "Mi")))
                            .withTaints(
                                    unhealthy.contains(index)
                                            ? List.of(new DeviceTaint(
                                                    "NoSchedule", MockClaims.DRIVER + "/xid", null, "79"))
                                            : List.of())
                            .build());
        }
        return new ResourceSliceBuilder()
                .withMetadata(new ObjectMetaBuilder()
                        .withName(MockClaims.sliceName(name))
                        .build())
                .withSpec(spec)
                .build();
    }

    private String register() {
        StringJoiner text = plugin.registersJson() ? new StringJoiner(",", "[", "]") : new StringJoiner("");
        for (int index = 0; index < cards; index++) {
            boolean healthy = !unhealthy.contains(index);
            String id = cardId(name, index);
            // Go's JSON leaves zero values out.
            text.add(
                    plugin.registersJson()
                            ? "{\"id\":\"" + id + "\"" + (index == 0 ? "" : ",\"index\":" + index) + ",\"count\":"
                                    + slots
                                    + ",\"devmem\":" + memoryMiB + ",\"devcore\":100,\"type\":\"" + model
                                    + "\",\"mode\":\"hami-core\""
                                    + (healthy ? ",\"health\":true}" : "}")
                            : id + "," + slots + "," + memoryMiB + ",100,NVIDIA-" + model + ",0," + healthy + ","
                                    + index + ",hami-core:");
        }
        return text.toString();
    }
}
