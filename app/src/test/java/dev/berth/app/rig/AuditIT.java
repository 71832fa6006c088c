package dev.berth.app.rig;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.hami.HamiDecision;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Pod;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The audit is the judge in other tests, so it must be seen to find what it looks for. */
class AuditIT {
    private static Pod onCard(String name, int memoryMiB, String cpu) {
        return new MockPod("default", name)
                .container(Map.of("nvidia.com/gpu", 1, "nvidia.com/gpumem", memoryMiB, "cpu", cpu))
                .spec(spec -> spec.withNodeName("n"))
                .metadata(metadata ->
                        metadata.addToAnnotations(HamiDecision.ALLOCATED, "GPU-n-0,NVIDIA," + memoryMiB + ",0:;"))
                .build();
    }

    @ParameterizedTest
    @EnumSource(
            value = Plugin.class,
            names = {"HAMI_2_7", "HAMI_2_10"})
    void findsPlantedFaults(Plugin plugin, @TempDir Path folder) throws Exception {
        try (ControlPlane plane = new ControlPlane(folder)) {
            plane.createAll(List.of(
                    new MockNode("n", plugin)
                            .cards(3, 1000)
                            .cardHealth(2, false)
                            .resource("cpu", "1")
                            .build(),
                    onCard("a", 600, "1"),
                    onCard("b", 600, "1m"),
                    new MockPod("default", "fits").share(1000).build(),
                    new MockPod("default", "too-large").share(1001).build(),
                    new MockPod("default", "too-many").gpus(2).build()));

            Audit audit = new Audit(plane.admin());

            assertThat(audit.overbooked()).containsExactlyInAnyOrder("n cpu", "n GPU-n-0");
            assertThat(audit.waitingThoughTheyFit()).containsExactly("fits");
        }
    }
}
