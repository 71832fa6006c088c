package dev.berth.app;

import static dev.berth.app.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.ClaimAudit;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.OnStage;
import dev.berth.app.rig.Scene;
import dev.berth.kube.Pods;
import dev.berth.simulator.MockClaims;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import org.junit.jupiter.api.Test;

/** An API server that gains DRA, and then loses a feature gate, under one Berth process. */
class ClaimGatesIT extends OnStage {
    @Override
    protected String[] apiServerFlags() {
        return new String[] {"--runtime-config=resource.k8s.io/v1=false"};
    }

    @Test
    void berthFollowsWhatTheServerServesAndWhatItStores() {
        Scene plain = stage().scene(Plugin.STOCK);
        plain.addNode("n1", 1);
        plain.awaitRunning(plain.create(plain.pod("counted").gpus(1)));

        stage().plane().restart(ControlPlane.DRA_GATES);
        Scene scene = stage().scene(Plugin.DRA);
        scene.create(MockClaims.deviceClass());
        MockNode node = scene.node("n1").cards(1, Scene.CARD_MIB);
        ResourceSlice slice = node.slice();
        slice.getSpec().getDevices().get(0).setAllowMultipleAllocations(true);
        scene.create(node.build());
        scene.create(slice);
        ResourceClaim first = scene.create(MockClaims.claim(scene.namespace(), "first", 1));
        scene.awaitRunning(scene.create(scene.pod("first").claim("first")));

        // The slice keeps the field that it has, but a claim can no longer be given a share.
        stage().plane().restart();
        stage().plane().merge(first, "status", "{\"status\":{\"allocation\":null,\"reservedFor\":null}}");
        ResourceClaim second = scene.create(MockClaims.claim(scene.namespace(), "second", 1));
        Pod pod = scene.create(scene.pod("second").claim("second"));

        scene.awaitReason(pod, "feature gate DRAConsumableCapacity is off");
        eventually(() -> assertThat(ClaimAudit.results(
                        stage().plane().admin().resource(second).require()))
                .isEmpty());
        assertThat(Pods.nodeOf(scene.read(pod))).isNull();
    }
}
