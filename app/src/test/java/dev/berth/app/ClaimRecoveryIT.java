package dev.berth.app;

import static dev.berth.app.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.ClaimAudit;
import dev.berth.app.rig.Scene;
import dev.berth.app.rig.Tollgate;
import dev.berth.simulator.MockClaims;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.client.Watch;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Crashes in the middle of a claim's writes, beside the real claim controller. */
class ClaimRecoveryIT extends OnClaimStage {

    /** Each pod has two claims, and is stopped before another of its writes. Half of them are deleted while Berth is down. */
    @Test
    void aKillBetweenAnyTwoWritesLeaksNothing() throws IOException {
        Scene scene = stage().scene(Plugin.DRA);
        stage().plane().startClaimController();
        scene.create(MockClaims.deviceClass());
        List<String> doubles = new CopyOnWriteArrayList<>();
        List<String> stops =
                List.of("mark-a", "allocate-a", "mark-b", "allocate-b", "bind", "deallocate-a", "deallocate-b");
        scene.addNode("n1", 4 * stops.size());
        Map<String, Pod> pods = new HashMap<>();
        try (Tollgate gate = new Tollgate(stage().plane(), scene.namespace());
                Watch watch = new ClaimAudit(stage().plane()).watchForDoubles(doubles)) {
            gate.awaitInForce(scene);
            gate.rule(write -> {
                String stop = write.name().split("\\.")[0];
                String step = write.step()
                        + (write.step().equals("bind")
                                ? ""
                                : write.name().substring(write.name().length() - 2));
                return step.equals(stop)
                        ? Tollgate.Ruling.HOLD
                        : step.equals("bind") && stop.startsWith("deallocate")
                                ? Tollgate.Ruling.REFUSE
                                : Tollgate.Ruling.ALLOW;
            });
            for (String name : stops.stream()
                    .flatMap(stop -> Stream.of(stop + ".kept", stop + ".deleted"))
                    .toList()) {
                Stream.of("-a", "-b")
                        .forEach(suffix -> scene.create(MockClaims.claim(scene.namespace(), name + suffix, 1)));
                pods.put(name, scene.create(scene.pod(name).claim(name + "-a").claim(name + "-b")));
            }
            eventually(() -> assertThat(gate.held()).hasSize(pods.size()));
            stage().berth().child().close();
            gate.rule(write -> Tollgate.Ruling.ALLOW);
            stops.forEach(stop -> scene.forceDelete(pods.remove(stop + ".deleted")));
            stage().berth().start();

            pods.values().forEach(scene::awaitRunning);
            // Only if nothing has leaked is there room for these.
            scene.create(MockClaims.claim(scene.namespace(), "rest", 2L * stops.size()));
            scene.awaitRunning(scene.create(scene.pod("rest").claim("rest")));
            assertThat(doubles).isEmpty();
        }
        for (String stop : stops) {
            for (String suffix : List.of("-a", "-b")) {
                assertThat(ClaimAudit.results(read(scene, stop + ".kept" + suffix)))
                        .hasSize(1);
                ResourceClaim orphan = read(scene, stop + ".deleted" + suffix);
                assertThat(ClaimAudit.results(orphan)).isEmpty();
                stage().plane().admin().resource(orphan).delete();
                eventually(() -> assertThat(
                                stage().plane().admin().resource(orphan).get())
                        .isNull());
            }
        }
        assertThat(scene.devices("n1"))
                .allMatch(device -> device.path("slotsUsed").asInt() == 1);
    }
}
