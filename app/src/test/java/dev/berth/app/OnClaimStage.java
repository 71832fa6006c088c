package dev.berth.app;

import dev.berth.app.rig.ClaimAudit;
import dev.berth.app.rig.OnStage;
import dev.berth.app.rig.Scene;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import java.util.List;
import java.util.stream.Stream;

/** Short ways to write the slices and claims of a scene's own driver. */
abstract class OnClaimStage extends OnStage {
    static final String SLICE = """
            apiVersion: resource.k8s.io/v1
            kind: ResourceSlice
            metadata: {name: SCENE-%s}
            spec: {driver: SCENE.example.com, %s}
            """;

    /** With nodes that have no devices yet, and a class for the scene's own driver. */
    Scene scene(String... nodes) {
        Scene scene = stage().scene(Plugin.DRA);
        Stream.of(nodes)
                .forEach(node ->
                        scene.create(scene.node(node).label("zone", node).build()));
        scene.apply("""
                apiVersion: resource.k8s.io/v1
                kind: DeviceClass
                metadata: {name: SCENE}
                spec:
                  selectors: [{cel: {expression: "device.driver == 'SCENE.example.com'"}}]
                  config: [{opaque: {driver: SCENE.example.com, parameters: {from: class}}}]
                """);
        return scene;
    }

    static HasMetadata publish(Scene scene, String node, int generation, String rest) {
        return scene.apply(SLICE.formatted(
                        node + "-" + generation,
                        "nodeName: SCENE-%s, pool: {name: %s, generation: %d, resourceSliceCount: 1}, %s"
                                .formatted(node, node, generation, rest)))
                .get(0);
    }

    static ResourceClaim claim(Scene scene, String name, String devices) {
        return (ResourceClaim) scene.apply(
                        "apiVersion: resource.k8s.io/v1\nkind: ResourceClaim\nmetadata: {name: %s, namespace: SCENE}\nspec: {devices: {%s}}"
                                .formatted(name, devices))
                .get(0);
    }

    static String exactly(String more) {
        return "requests: [{name: r, exactly: {deviceClassName: SCENE, %s}}]".formatted(more);
    }

    static Pod podWith(Scene scene, String name, String devices) {
        claim(scene, name, devices);
        return scene.create(scene.pod(name).claim(name));
    }

    ResourceClaim read(Scene scene, String claim) {
        return stage().plane()
                .admin()
                .resources(ResourceClaim.class)
                .inNamespace(scene.namespace())
                .withName(claim)
                .require();
    }

    List<String> devicesOf(Scene scene, String claim) {
        return ClaimAudit.results(read(scene, claim)).stream()
                .map(result -> result.getPool() + "/" + result.getDevice())
                .toList();
    }
}
