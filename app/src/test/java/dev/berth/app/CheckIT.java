package dev.berth.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.Child;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.ExecKubelet;
import dev.berth.kube.hami.HamiDecision;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Node;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Element;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** {@code berth check} on one cluster, which is empty, then healthy, then has every fault. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class CheckIT {
    private Path folder;
    private ControlPlane plane;
    private ExecKubelet kubelet;
    private CheckedCluster cluster;

    @BeforeAll
    void start(@TempDir Path shared) throws Exception {
        folder = shared;
        plane = new ControlPlane(folder, ControlPlane.DRA_GATES);
        kubelet = new ExecKubelet(plane);
        cluster = new CheckedCluster(plane, kubelet);
    }

    @AfterAll
    void stop() {
        if (plane != null) {
            kubelet.close();
            plane.close();
        }
    }

    private Child check(ControlPlane.User user, Object... arguments) {
        return BerthProcess.run(
                folder,
                Map.of(),
                Stream.concat(
                                Stream.of("check", "--kubeconfig", plane.kubeconfig(user, plane.port())),
                                Stream.of(arguments))
                        .toArray());
    }

    /** Each finding as its check, subject and detail. */
    private List<String> findings(Object... arguments) {
        Child run = check(
                ControlPlane.User.ADMIN,
                Stream.concat(Stream.of("-o", "json"), Stream.of(arguments)).toArray());
        assertThat(run.output()).startsWith("{");
        List<JsonNode> failed = new JsonMapper()
                .readTree(run.output())
                .path("items")
                .valueStream()
                .filter(item -> item.path("status").asString().equals("FAIL"))
                .toList();
        assertThat(run.awaitExit()).isEqualTo(failed.isEmpty() ? 0 : 1);
        assertThat(failed).allMatch(item -> !item.path("fix").asString("").isEmpty());
        return failed.stream()
                .map(item -> item.path("check").asString() + " "
                        + item.path("subject").asString() + ": "
                        + item.path("detail").asString())
                .toList();
    }

    private static void assertEachOnce(List<String> findings, String... beginnings) {
        for (String beginning : beginnings) {
            assertThat(findings)
                    .as(beginning)
                    .filteredOn(finding -> finding.startsWith(beginning))
                    .as("%s in %s", beginning, findings)
                    .hasSize(1);
        }
        assertThat(findings).hasSize(beginnings.length);
    }

    @Test
    @Order(1)
    void aClusterWithoutGpusPassesWithANote() {
        Node cpu = new MockNode("cpu", Plugin.STOCK)
                .label("nvidia.com/gpu.present", "false")
                .build();
        cpu.getMetadata().getAnnotations().put("hami.io/node-handshake", "Requesting_2027-01-01 00:00:00");
        cluster.create(cpu);

        Child run = check(ControlPlane.User.READER);

        assertThat(run.output())
                .contains("the cluster has no GPU nodes")
                .endsWith("0 GPU nodes, 0 physical GPUs, 0 findings\n");
        assertThat(run.awaitExit()).isZero();
        assertThat(check(ControlPlane.User.READER, "--claim", "a/b/c").awaitExit())
                .isEqualTo(2);
    }

    @Test
    @Order(2)
    void aHealthyClusterHasNoFindingsAndEachCardCountsOnce() throws IOException {
        cluster.buildHealthy();

        try (BerthProcess berth = new BerthProcess(
                        folder,
                        "run",
                        "--observe",
                        "--kubeconfig",
                        plane.kubeconfig(ControlPlane.User.READER, plane.port()))
                .start()) {
            Child run = check(
                    ControlPlane.User.ADMIN,
                    "--claim",
                    "claimed",
                    "--pod",
                    "default/claimed",
                    "--pod",
                    "share",
                    "--pod",
                    "replicas",
                    "--server",
                    berth.url());

            assertThat(run.output())
                    .doesNotContain("FAIL")
                    .contains(
                            "[GPU-dra-1], as allocated",
                            "device files: /dev/nvidia1 /dev/nvidiactl",
                            "CUDA_VISIBLE_DEVICES=0",
                            "CUDA_VISIBLE_DEVICES is not set",
                            "cdi.k8s.io/x=nvidia.com/gpu=0",
                            "agrees with the cluster")
                    .endsWith("3 GPU nodes, 9 physical GPUs, 0 findings\n");
            assertThat(run.awaitExit()).isZero();
            assertThat(berth.list("devices?node=hami"))
                    .extracting(device -> device.path("dra").asString())
                    .containsExactly("gpu.nvidia.com/hami/gpu-0", "gpu.nvidia.com/hami/gpu-1");

            plane.merge(
                    plane.admin()
                            .pods()
                            .inNamespace("default")
                            .withName("share")
                            .require(),
                    "",
                    "{\"metadata\":{\"annotations\":{\"" + HamiDecision.ALLOCATED
                            + "\":\"GPU-hami-0,NVIDIA,40000,0:;\"}}}");
            assertThat(findings("--server", berth.url()))
                    .singleElement()
                    .asString()
                    .startsWith("ledger default/share")
                    .contains("cluster has GPU-hami-0 (40000 MiB", "ledger GPU-hami-0 (50000 MiB");
        }
    }

    @Test
    @Order(3)
    void aPodThatSeesOtherCardsThanItsOwnIsAFinding() {
        kubelet.prints("claimed", "nvidia-smi", "GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-dra-2)\n");
        kubelet.prints(
                "replicas",
                "nvidia-smi",
                "GPU 0: A100 (UUID: GPU-a)\n  MIG 1g.5gb     Device  0: (UUID: MIG-a)\n  MIG 1g.5gb     Device  1: (UUID: MIG-b)\nGPU 1: A100 (UUID: GPU-b)\n");
        cluster.run(new MockPod("default", "bare").gpus(1), "sliced");
        cluster.run(new MockPod("default", "cpu").container(Map.of()), "sliced");

        assertEachOnce(
                findings("--pod", "claimed", "--pod", "replicas", "--pod", "bare", "--pod", "cpu", "--pod", "nobody"),
                "pod default/claimed/c1: nvidia-smi shows 1 GPU [GPU-dra-2], but it was given 1 [GPU-dra-1]",
                "pod default/replicas/c1: nvidia-smi shows 3 GPUs [GPU-b, MIG-a, MIG-b], but it was given 2",
                "pod default/bare/c1: nvidia-smi failed",
                "pod default/cpu: none of its running containers",
                "pod default/nobody: it does not exist");
        assertThat(check(ControlPlane.User.READER, "--pod", "claimed").output())
                .startsWith("berth: cannot run a command in default/claimed, which takes");
    }

    @Test
    @Order(4)
    void eachPlantedFaultIsFound() throws Exception {
        cluster.plantNodeFaults();
        cluster.plantWorkloadFaults();

        List<String> findings = findings("--claim", "default/unallocated");

        assertEachOnce(
                findings,
                "gpu-nodes silent-0: it has the label nvidia.com/gpu.present",
                "gpu-nodes silent-1: it has the label nvidia.com/gpu,",
                "gpu-nodes silent-2: it has the label nvidia.com/gpu.count",
                "gpu-nodes silent-3: it has the label feature.node",
                "gpu-nodes dead: it has GPUs in its capacity",
                "gpu-nodes garbled: hami.io/node-nvidia-register is malformed",
                "capacity unadvertised: its cards are registered",
                "pools gpu.nvidia.com/silent-0: the pool has not as many slices",
                "allocations default/no-driver: its allocation names the driver",
                "allocations default/no-pool: its allocation names the pool",
                "allocations default/no-device: its allocation names the device",
                "allocations default/no-request: its allocation names the request",
                "allocations default/unserved: it is on dra, but its claim default/unallocated is not allocated",
                "allocations default/lost: it holds the card GPU-hami-7",
                "allocations default/bypassed: it has GPUs of hami",
                "overbooking GPU-dra-1: more of it is held",
                "overbooking GPU-hami-0: more of it is held than there is, by default/share, default/too-much",
                "overbooking sliced nvidia.com/gpu: pods hold 13, and 12",
                "plugins kube-system/nvidia-device-plugin-abc: it crash-loops on cpu, which shows no sign",
                "plugins default/hami-device-plugin-xyz: it crash-loops on the GPU node",
                "locks abandoned: hami.io/mutex.lock names the pod default/gone, which is gone",
                "locks slow: hami.io/mutex.lock has named the pod default/starting for over",
                "microshift kube-system/nvidia-device-plugin-abc: MicroShift 4.18.3 counts",
                "claim default/unallocated: it is not allocated");

        plane.merge(
                plane.admin()
                        .configMaps()
                        .inNamespace("kube-public")
                        .withName("microshift-version")
                        .require(),
                "",
                "{\"data\":{\"version\":\"4.19.0\"}}");
        Element suite = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(new ByteArrayInputStream(
                        check(ControlPlane.User.READER, "-o", "junit").output().getBytes(UTF_8)))
                .getDocumentElement();
        assertThat(suite.getElementsByTagName("failure").getLength())
                .isEqualTo(Integer.parseInt(suite.getAttribute("failures")))
                .isEqualTo(findings.size() - 2);
        assertThat(check(ControlPlane.User.READER).output())
                .contains(
                        "Fix for locks abandoned:\n  If no pod is starting there, remove it: `kubectl annotate node abandoned hami.io/mutex.lock-`");
    }
}
