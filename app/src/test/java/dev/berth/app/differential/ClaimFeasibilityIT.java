package dev.berth.app.differential;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.ControlPlane;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Random claims on random pools, with the real claim controller making those that come from templates. */
class ClaimFeasibilityIT {
    private static final List<String> COLLECTIONS = List.of(
            "/api/v1/namespaces/default/pods",
            "/api/v1/nodes",
            "/apis/resource.k8s.io/v1/resourceslices",
            "/apis/resource.k8s.io/v1/deviceclasses",
            "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims",
            "/apis/resource.k8s.io/v1/namespaces/default/resourceclaimtemplates");

    @ParameterizedTest
    @EnumSource
    void berthAndKubeSchedulerAgreeOnWhereClaimsCanBeAllocated(RandomClaims.Gates gates, @TempDir Path folder)
            throws Exception {
        try (Differential differential = new Differential(folder, gates.flags())) {
            ControlPlane plane = differential.plane();
            plane.startClaimController();
            plane.merge(
                    plane.admin().namespaces().withName("default").require(),
                    "",
                    "{\"metadata\":{\"labels\":{\"resource.kubernetes.io/admin-access\":\"true\"}}}");

            assertThat(differential.run(300, COLLECTIONS, seed -> new RandomClaims(seed, gates).draw()))
                    .isEmpty();
            assertThat(differential.causesSeen())
                    .containsKeys("FITS", "NO_MATCH", "DEVICES_TAKEN", "NOT_TOGETHER", "CLAIM_REACH", "SELECTOR_ERROR");
            if (gates != RandomClaims.Gates.OFF) {
                assertThat(differential.causesSeen()).containsKeys("NO_PARTITION", "DEVICE_TAINT");
            }
        }
    }
}
