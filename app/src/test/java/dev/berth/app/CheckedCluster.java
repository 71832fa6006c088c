package dev.berth.app;

import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.ExecKubelet;
import dev.berth.kube.Pods;
import dev.berth.kube.hami.HamiCards;
import dev.berth.kube.hami.HamiDecision;
import dev.berth.kube.hami.NodeLock;
import dev.berth.simulator.MockClaims;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceRequestBuilder;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** The objects, sound and faulty, that {@link CheckIT} puts before {@code berth check}. */
final class CheckedCluster {
    private static final int MIB = 81920;

    private final ControlPlane plane;
    private final ExecKubelet kubelet;

    CheckedCluster(ControlPlane plane, ExecKubelet kubelet) {
        this.plane = plane;
        this.kubelet = kubelet;
    }

    <T extends HasMetadata> T create(T object) {
        return plane.admin().resource(object).create();
    }

    Pod run(MockPod pod, String node) {
        Pod created = create(pod.spec(spec -> spec.withNodeName(node)).build());
        plane.merge(
                created,
                "status",
                "{\"status\":{\"phase\":\"Running\",\"conditions\":[{\"type\":\"Ready\",\"status\":\"True\"}]}}");
        return created;
    }

    private Pod runShare(String name, String node, String card, int mib) {
        return run(
                new MockPod("default", name)
                        .share(mib)
                        .metadata(metadata -> metadata.addToAnnotations(
                                        HamiDecision.ALLOCATED, card + ",NVIDIA," + mib + ",0:;")
                                .addToAnnotations("cdi.k8s.io/x", "nvidia.com/gpu=0")),
                node);
    }

    private void allocate(ResourceClaim claim, String request, String device, Pod consumer) {
        String[] id = device.split("/");
        plane.merge(create(claim), "status", """
                {"status": {"allocation": {"devices": {"results": [{"request": "%s", "driver": "%s", "pool": "%s", "device": "%s"}]}}, "reservedFor": [%s]}}
                """.formatted(
                request,
                id[0],
                id[1],
                id[2],
                consumer == null
                        ? ""
                        : "{\"resource\": \"pods\", \"name\": \"p\", \"uid\": \"" + Pods.uid(consumer) + "\"}"));
    }

    private void allocate(String claim, String device, Pod consumer) {
        allocate(MockClaims.claim("default", claim, 1), "gpu", device, consumer);
    }

    private void crashLoop(String namespace, String name, String node) {
        Pod pod = create(new MockPod(namespace, name)
                .container(Map.of())
                .spec(spec -> spec.withNodeName(node))
                .build());
        plane.merge(
                pod,
                "status",
                "{\"status\":{\"containerStatuses\":[{\"name\":\"c1\",\"restartCount\":9,\"state\":{\"waiting\":{\"reason\":\"CrashLoopBackOff\"}}}]}}");
    }

    void buildHealthy() {
        MockNode dra = new MockNode("dra", Plugin.DRA).cards(4, MIB);
        MockNode both = new MockNode("hami", Plugin.HAMI_2_10).cards(2, MIB);
        Stream.of(
                        dra,
                        both,
                        new MockNode("sliced", Plugin.STOCK)
                                .resource("nvidia.com/gpu", "12")
                                .label("nvidia.com/gpu.count", "3")
                                .label("nvidia.com/mig.strategy", "single")
                                .label("nvidia.com/gpu.replicas", "4"))
                .forEach(node -> kubelet.serve(create(node.build())));
        plane.createAll(List.of(dra.slice(), both.slice(), MockClaims.deviceClass()));
        allocate("claimed", "gpu.nvidia.com/dra/gpu-1", run(new MockPod("default", "claimed").claim("claimed"), "dra"));
        runShare("share", "hami", "GPU-hami-0", 50000);
        run(new MockPod("default", "replicas").gpus(2), "sliced");
        kubelet.prints("claimed", "nvidia-smi", "GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-dra-1)\n");
        kubelet.prints("claimed", "ls", "null\nnvidia1\nnvidiactl\nzero\n");
        kubelet.prints(
                "share",
                "nvidia-smi",
                "[HAMI-core Msg]: Initializing.....\nGPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-hami-0)\n");
        kubelet.prints("share", "printenv", "0\n");
        kubelet.prints("replicas", "nvidia-smi", "GPU 0: Tesla T4 (UUID: GPU-anything)\n");
    }

    void plantWorkloadFaults() {
        allocate("no-driver", "gone.example.com/dra/gpu-0", null);
        allocate("no-pool", "gpu.nvidia.com/gone/gpu-0", null);
        allocate("no-device", "gpu.nvidia.com/dra/gpu-9", null);
        allocate("double", "gpu.nvidia.com/dra/gpu-1", null);
        ResourceClaim alternatives = MockClaims.claim("default", "no-request", 1);
        alternatives
                .getSpec()
                .getDevices()
                .setRequests(List.of(new DeviceRequestBuilder()
                        .withName("gpu")
                        .addNewFirstAvailable()
                        .withName("a")
                        .withDeviceClassName("c")
                        .endFirstAvailable()
                        .build()));
        allocate(alternatives, "gpu", "gpu.nvidia.com/dra/gpu-3", null);
        create(MockClaims.claim("default", "unallocated", 1));
        run(new MockPod("default", "unserved").claim("unallocated"), "dra");
        runShare("too-much", "hami", "GPU-hami-0", 50000);
        runShare("lost", "hami", "GPU-hami-7", 1000);
        run(new MockPod("default", "bypassed").share(1000), "hami");
        run(new MockPod("default", "greedy").gpus(10), "sliced");
        crashLoop("kube-system", "nvidia-device-plugin-abc", "cpu");
        crashLoop("default", "hami-device-plugin-xyz", "hami");
        crashLoop("default", "web", "cpu");
        plane.apply(
                "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: microshift-version, namespace: kube-public}\ndata: {major: '4', minor: '18', version: 4.18.3}");
    }

    void plantNodeFaults() {
        List<String> labels = List.of(
                "nvidia.com/gpu.present",
                "nvidia.com/gpu",
                "nvidia.com/gpu.count",
                "feature.node.kubernetes.io/pci-10de.present");
        for (int i = 0; i < labels.size(); i++) {
            create(new MockNode("silent-" + i, Plugin.STOCK)
                    .label(labels.get(i), i == 2 ? "8" : "true")
                    .build());
        }
        Node dead = new MockNode("dead", Plugin.STOCK)
                .resource("nvidia.com/gpu", "1")
                .build();
        dead.getStatus().getAllocatable().put("nvidia.com/gpu", new Quantity("0"));
        create(dead);
        ResourceSlice empty = new MockNode("silent-0", Plugin.DRA).slice();
        empty.getSpec().getPool().setResourceSliceCount(2L);
        create(empty);
        BiFunction<String, Map<String, String>, Node> hami = (name, annotations) -> {
            Node node = new MockNode(name, Plugin.HAMI_2_10).cards(1, MIB).build();
            node.getMetadata().getAnnotations().putAll(annotations);
            return node;
        };
        create(hami.apply("garbled", Map.of(HamiCards.REGISTER, "<&\"\u001b[2J]]>")));
        create(hami.apply("abandoned", Map.of(NodeLock.ANNOTATION, Instant.now() + ",default,gone")));
        create(new MockPod("default", "starting").share(1).build());
        create(hami.apply("slow", Map.of(NodeLock.ANNOTATION, "2020-01-01T08:00:00+08:00,default,starting")));
        create(hami.apply("busy", Map.of(NodeLock.ANNOTATION, Instant.now() + ",default,starting")));
        Node unadvertised = hami.apply("unadvertised", Map.of());
        unadvertised.getStatus().getAllocatable().remove("nvidia.com/gpu");
        unadvertised.getStatus().getCapacity().remove("nvidia.com/gpu");
        create(unadvertised);
    }
}
