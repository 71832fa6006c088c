package dev.berth.kube;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.hami.HamiDecision;
import dev.berth.kube.read.Observation;
import dev.berth.kube.read.PodReader;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Demand;
import dev.berth.schemas.DeviceChoice;
import dev.berth.schemas.Grant;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.Packing;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PodReaderTest {
    private static final String GPU = "{name: c, resources: {limits: {nvidia.com/gpu: 1}}}";

    private final PodReader reader = new PodReader(Remit.DEFAULT, new Catalog() {});

    private static Pod pod(String metadata, String spec, String status) {
        return new KubernetesSerialization().unmarshal("""
                metadata: {name: p, namespace: team, uid: u, creationTimestamp: "2027-01-01T00:00:00Z", %s}
                spec: {%s}
                status: {%s}
                """.formatted(metadata, spec, status), Pod.class);
    }

    private ObservePod read(Pod pod) {
        return (ObservePod) reader.read(pod).command();
    }

    private Demand demand(String metadata, String spec) {
        return read(pod(metadata, spec, "")).getPod().getDemand();
    }

    private Demand limited(String limits) {
        return demand("", "containers: [{name: main, resources: {limits: {" + limits + "}}}]");
    }

    private static String cpu(String name, String amount, String more) {
        return "{name: " + name + ", resources: {requests: {cpu: " + amount + "}}, " + more + "}";
    }

    @Test
    void memoryBeatsAPercentageAndNeitherMeansTheWholeCard() {
        Ask both = limited(
                        "nvidia.com/gpu: 2, nvidia.com/gpumem: 3k, nvidia.com/gpumem-percentage: 50, nvidia.com/gpucores: 250")
                .getAsks()
                .get(0);
        assertThat(both)
                .isEqualTo(new Ask(
                        0,
                        "nvidia.com/gpu",
                        2,
                        Map.of("slots", 1L, "memoryMiB", 3000L, "cores", 100L),
                        Map.of(),
                        false,
                        new DeviceChoice(List.of(), "", false, Packing.DEFAULT)));

        assertThat(limited("nvidia.com/gpu: 1, nvidia.com/gpumem: 0")
                        .getAsks()
                        .get(0)
                        .getPercents())
                .isEqualTo(Map.of("memoryMiB", 100));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            nvidia.com/gpu: 1, nvidia.com/gpumem: 4Gi            | gpumem: 4Gi, but that is a plain number of MiB
            nvidia.com/gpu: 1, nvidia.com/gpumem: 1Mi            | plain number of MiB
            nvidia.com/gpu: 1, nvidia.com/gpumem: 500M           | plain number of MiB
            nvidia.com/gpu: 1, nvidia.com/gpumem: "1e2000000000" | plain number of MiB
            nvidia.com/gpu: 1, nvidia.com/gpumem: "1e4294967296" | plain number of MiB
            nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: 101 | over 100
            nvidia.com/gpumem: 3000                              | but not for nvidia.com/gpu
            nvidia.com/gpu: 1G                                   | the limit is 1024
            huawei.com/Ascend910B: 1                             | does not serve the HAMi resource huawei.com/Ascend910B
            """)
    void aBadRequestIsAnObstacleThatNamesItsCause(String limits, String cause) {
        assertThat(limited(limits).getObstacles()).singleElement().asString().contains(cause);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            '' | workloadRef: {name: w}      | gang
            '' | volumes: [{name: v, persistentVolumeClaim: {claimName: c}}] | claim team/c does not exist
            annotations: {pod-group-name: g} | '' | KAI
            """)
    void whatHoldsAPodUpIsNamed(String metadata, String spec, String name) {
        assertThat(demand(metadata, "containers: [" + GPU + "], " + spec).getObstacles())
                .singleElement()
                .asString()
                .contains(name);
    }

    @Test
    void softConstraintsHoldNothingUp() {
        String spec = "containers: [" + GPU
                + "], volumes: [{name: v, emptyDir: {}}], topologySpreadConstraints: [{whenUnsatisfiable: ScheduleAnyway, topologyKey: z}],"
                + " affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}}";

        assertThat(demand("annotations: {nvidia.com/use-gputype: ' ', nvidia.com/numa-bind: 'false'}", spec)
                        .getObstacles())
                .isEmpty();
    }

    @Test
    void resourcesFollowTheKubeletsRule() {
        String sidecar = cpu("s", "1", "restartPolicy: Always");
        String spec = "containers: [" + cpu("a", "2", "") + ", " + cpu("b", "500m", "") + "], overhead: {cpu: 100m}, ";

        assertThat(demand("", spec + "initContainers: [" + sidecar + ", " + cpu("i", "4", "") + "]")
                        .getResources())
                .isEqualTo(Map.of("cpu", 5100L, "pods", 1L));
        assertThat(demand("", spec + "initContainers: [" + cpu("i", "3", "") + ", " + sidecar + "]")
                        .getResources())
                .containsEntry("cpu", 3600L);
        assertThat(demand("", spec + "resources: {requests: {cpu: 8}}").getResources())
                .containsEntry("cpu", 8100L);
    }

    @Test
    void aResizedContainerIsChargedItsLargerSizeUnlessThatIsInfeasible() {
        String spec = "nodeName: n, containers: [" + cpu("a", "4", "") + "]";
        String status = "containerStatuses: [" + cpu("a", "2", "allocatedResources: {cpu: 3}") + "]";
        String infeasible = ", conditions: [{type: PodResizePending, reason: Infeasible}]";

        assertThat(read(pod("", spec, status)).getPod().getDemand().getResources())
                .containsEntry("cpu", 4000L);
        assertThat(read(pod("", spec, status + infeasible)).getPod().getDemand().getResources())
                .containsEntry("cpu", 3000L);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            schedulerName: berth                               | ''               | true
            schedulerName: other                               | ''               | false
            schedulerName: other, nodeName: n                  | ''               | true
            schedulerName: berth, schedulingGates: [{name: g}] | ''               | false
            schedulerName: berth, nodeName: n                  | phase: Succeeded | false
            """)
    void boundPodsAndBerthsOwnMatter(String spec, String status, boolean matters) {
        assertThat(reader.matters(pod("", spec, status))).isEqualTo(matters);
    }

    private Observation adopted(String annotation) {
        String metadata = "annotations: {" + HamiDecision.ALLOCATED + ": '" + annotation + "'}";
        return reader.read(
                pod(metadata, "nodeName: n, initContainers: [{name: i}], containers: [{name: a}, " + GPU + "]", ""));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {";;G,NVIDIA,3000,30:;", "G,NVIDIA,3000,30:;", ",,0,0:;G,NVIDIA,3000,30:;", ";G,NVIDIA,3000,30:"})
    void everyHamiVersionsDecisionIsMatchedToItsContainer(String annotation) {
        assertThat(((ObservePod) adopted(annotation).command()).getGrants())
                .containsExactly(new Grant(
                        2, "nvidia.com/gpu", "G", "", Map.of("slots", 1L, "memoryMiB", 3000L, "cores", 30L), false));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "garbage",
                "G,NVIDIA,3000:;",
                "G,NVIDIA,-1,0:;",
                "G,NVIDIA,0,0:;",
                "G,NVIDIA,1,0:H,NVIDIA,1,0:;",
                "G,NVIDIA,1,0:;H,NVIDIA,1,0:;"
            })
    void anUnreadableDecisionLeavesTheCardsUnknown(String annotation) {
        Observation observation = adopted(annotation);

        assertThat(((ObservePod) observation.command()).getGrants()).isNull();
        assertThat(observation.problem()).contains(HamiDecision.ALLOCATED);
    }

    @ParameterizedTest
    @CsvSource({"1798761601, true", "1798761000, false"})
    void aDecisionOlderThanItsPodWasCopiedAndIsNotServed(String decided, boolean served) {
        String annotations = "annotations: {hami.io/bind-phase: success, hami.io/vgpu-time: '" + decided + "'}";

        assertThat(HamiDecision.isServed(pod(annotations, "", ""))).isEqualTo(served);
    }

    @Test
    void nothingSecretReachesACommand() {
        Pod pod = pod(
                "annotations: {note: hunter2}",
                "containers: [{name: c, command: [hunter2], args: [hunter2], env: [{name: K, value: hunter2}]}]",
                "");

        assertThat(read(pod).toString()).contains("team").doesNotContain("hunter2");
    }
}
