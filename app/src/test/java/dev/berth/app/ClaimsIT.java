package dev.berth.app;

import static dev.berth.app.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.ClaimAudit;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Scene;
import dev.berth.kube.Pods;
import dev.berth.simulator.MockClaims;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceRequestAllocationResult;
import io.fabric8.kubernetes.client.Watch;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Dynamic Resource Allocation with every gate on, beside the real claim controller. */
class ClaimsIT extends OnClaimStage {
    private final List<String> doubles = new CopyOnWriteArrayList<>();
    private Watch watch;

    @Override
    protected String[] apiServerFlags() {
        return new String[] {ControlPlane.DRA_GATES, ControlPlane.TAINT_RULES};
    }

    @BeforeAll
    void startController() {
        stage().plane().startClaimController();
        stage().plane().createAll(List.of(MockClaims.deviceClass()));
        watch = new ClaimAudit(stage().plane()).watchForDoubles(doubles);
    }

    @AfterEach
    void noDeviceWasEverInTwoClaims() {
        assertThat(doubles).isEmpty();
    }

    @AfterAll
    void stopWatching() {
        watch.close();
    }

    @Test
    void r21ABurstOfClaims() {
        Scene scene = stage().scene(Plugin.DRA);
        IntStream.range(0, 10).forEach(i -> scene.addNode("n" + i, 8));
        List<Pod> pods = IntStream.range(0, 100)
                .mapToObj(i -> scene.pod("p" + i).claim("p" + i).build())
                .toList();
        stage().plane()
                .createAll(pods.stream()
                        .<HasMetadata>flatMap(pod -> Stream.of(
                                pod,
                                MockClaims.claim(
                                        scene.namespace(), pod.getMetadata().getName(), 1)))
                        .toList());

        List<Pod> leaving = scene.awaitRunning(80, pods).subList(0, 10);
        for (Pod pod : leaving) {
            scene.forceDelete(pod);
            stage().plane()
                    .admin()
                    .resource(read(scene, pod.getMetadata().getName()))
                    .delete();
        }

        Set<String> gone = leaving.stream().map(Pods::key).collect(Collectors.toSet());
        scene.awaitRunning(
                80, pods.stream().filter(pod -> !gone.contains(Pods.key(pod))).toList());
        assertThat(new ClaimAudit(stage().plane()).faults())
                .noneMatch(fault -> fault.startsWith(scene.namespace() + "/"));
        assertThat(scene.devices("n0"))
                .hasSize(8)
                .allMatch(device -> device.path("memoryUsedMiB").asInt() == Scene.CARD_MIB
                        && device.path("id").asString().startsWith("GPU-"));
    }

    @Test
    void r22ASliceIsRepublishedUnderARunningPod() {
        Scene scene = scene("n1");
        BiFunction<String, String, String> device = (name, size) ->
                "{name: %s, attributes: {id: {string: %s}}, consumesCounters: [{counterSet: card, counters: {memory: {value: %s}}}]}"
                        .formatted(name, name, size);
        String rest = "sharedCounters: [{name: card, counters: {memory: {value: 80Gi}}}], devices: ["
                + device.apply("full", "80Gi") + ", " + device.apply("half-b", "40Gi");
        Function<String, String> only = name -> exactly(
                "selectors: [{cel: {expression: \"device.attributes['SCENE.example.com'].id == '" + name + "'\"}}]");
        publish(scene, "n1", 1, rest + ", " + device.apply("half-a", "40Gi") + "]");
        Pod a = scene.awaitRunning(podWith(scene, "a", only.apply("half-a")));

        publish(scene, "n1", 2, rest + "]");
        eventually(() -> assertThat(scene.devices("n1")).hasSize(2));
        stage().berth().restart();
        Pod b = podWith(scene, "b", only.apply("full"));

        assertThat(scene.assertWaiting(b).getMessage()).contains("1 without a free partition");
        scene.forceDelete(a);
        stage().plane().admin().resource(read(scene, "a")).delete();
        scene.awaitRunning(b);
    }

    @Test
    void aClaimFromATemplateCarriesItsConfigurationAndIsFreeWhenTheControllerClearsIt() {
        Scene scene = scene("n1");
        publish(scene, "n1", 1, "devices: [{name: d}]");
        scene.apply("""
                apiVersion: resource.k8s.io/v1
                kind: ResourceClaimTemplate
                metadata: {name: t, namespace: SCENE}
                spec:
                  spec:
                    devices:
                      requests: [{name: r, firstAvailable: [{name: two, deviceClassName: SCENE, count: 2}, {name: one, deviceClassName: SCENE}]}]
                      config:
                      - {requests: [r/two], opaque: {driver: SCENE.example.com, parameters: {unchosen: true}}}
                      - {requests: [r/one], opaque: {driver: SCENE.example.com, parameters: {apiVersion: example.com/v1, kind: Config, big: 9007199254740993, list: [1.5, {token: hunter2, nothing: null}]}}}
                """);
        Pod first = scene.awaitRunning(scene.create(scene.pod("first").claimFrom("t")));
        Pod second = scene.create(scene.pod("second").claimFrom("t"));

        JsonNode stored = new JsonMapper()
                .readTree(stage().plane()
                        .admin()
                        .raw("/apis/resource.k8s.io/v1/namespaces/" + scene.namespace() + "/resourceclaims/"
                                + first.getStatus()
                                        .getResourceClaimStatuses()
                                        .get(0)
                                        .getResourceClaimName()));
        JsonNode config = stored.at("/status/allocation/devices/config");
        assertThat(config)
                .extracting(entry -> entry.path("source").asString() + " " + entry.path("requests"))
                .containsExactly("FromClass [\"r/one\"]", "FromClaim [\"r/one\"]");
        assertThat((Object) config.at("/1/opaque")).isEqualTo(stored.at("/spec/devices/config/1/opaque"));
        assertThat(stage().berth().events().toString()).contains("r/one").doesNotContain("hunter2");
        scene.awaitReason(second, "short of free devices for the request r/one");
        scene.setPhase(first, "Succeeded");
        scene.awaitRunning(second);
    }

    @Test
    void podsThatShareAClaimFollowItAndAdminAccessTakesNothing() {
        Scene scene = scene("n1", "n2");
        publish(scene, "n1", 1, "devices: [{name: d}]");
        publish(scene, "n2", 1, "devices: [{name: d}]");
        stage().plane()
                .merge(
                        stage().plane()
                                .admin()
                                .namespaces()
                                .withName(scene.namespace())
                                .require(),
                        "",
                        "{\"metadata\":{\"labels\":{\"resource.kubernetes.io/admin-access\":\"true\"}}}");
        claim(scene, "shared", exactly(""));

        List<Pod> sharers = scene.awaitRunning(12, scene.burst("sharer", 12, pod -> pod.claim("shared")));
        claim(scene, "admin", exactly("adminAccess: true, allocationMode: All"));
        scene.awaitRunning(scene.create(scene.pod("admin").claim("admin").pinTo(scene.nodeName("n2"))));
        scene.awaitRunning(podWith(scene, "own", exactly("")));

        assertThat(sharers).extracting(Pods::nodeOf).containsOnly(scene.nodeName("n1"));
        assertThat(read(scene, "shared").getStatus().getReservedFor()).hasSize(12);
        assertThat(devicesOf(scene, "admin")).isEqualTo(devicesOf(scene, "own")).containsExactly("n2/d");
    }

    @Test
    void sharesOfADeviceAreWrittenAsTheyWereCharged() {
        Scene scene = scene("n1");
        publish(
                scene,
                "n1",
                1,
                "devices: [{name: d, allowMultipleAllocations: true, capacity: {lanes: {value: 8, requestPolicy: {default: 500m, validRange: {min: 500m}}}, memory: {value: 10Gi, requestPolicy: {default: 1Gi, validValues: [1Gi, 4Gi]}}}}]");

        scene.awaitRunning(
                2,
                IntStream.range(0, 3)
                        .mapToObj(i -> podWith(scene, "p" + i, exactly("capacity: {requests: {memory: 3Gi}}")))
                        .toList());

        assertThat(IntStream.range(0, 3)
                        .mapToObj(i -> ClaimAudit.results(read(scene, "p" + i)))
                        .flatMap(List::stream))
                .hasSize(2)
                .allMatch(result -> result.getConsumedCapacity()
                        .equals(Map.of("memory", new Quantity("4Gi"), "lanes", new Quantity("500m"))))
                .extracting(DeviceRequestAllocationResult::getShareID)
                .doesNotContainNull()
                .doesNotHaveDuplicates();
    }

    @Test
    void aRuleTaintsADeviceThatSeveralNodesReach() {
        Scene scene = scene("n1", "n2");
        HasMetadata rule = scene.apply(
                        "apiVersion: resource.k8s.io/v1alpha3\nkind: DeviceTaintRule\nmetadata: {name: SCENE}\nspec: {deviceSelector: {driver: SCENE.example.com}, taint: {key: repair, effect: NoSchedule}}")
                .get(0);
        scene.apply(
                SLICE.formatted(
                        "net",
                        "pool: {name: a/b, resourceSliceCount: 1}, devices: [{name: d0}, {name: d1}], nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [n2]}]}]}"));
        eventually(() -> assertThat(stage().berth().list("devices"))
                .filteredOn(device -> device.path("id").asString().startsWith(scene.namespace() + ".example.com/a/b/"))
                .hasSize(2)
                .allMatch(device -> !device.path("healthy").asBoolean()
                        && device.path("node").isNull()));

        Pod plain = podWith(scene, "plain", exactly(""));
        Pod tolerant = scene.awaitRunning(
                podWith(scene, "tolerant", exactly("tolerations: [{key: repair, operator: Exists}]")));

        assertThat(Pods.nodeOf(tolerant)).isEqualTo(scene.nodeName("n2"));
        assertThat(read(scene, "tolerant")
                        .getStatus()
                        .getAllocation()
                        .getNodeSelector()
                        .getNodeSelectorTerms()
                        .get(0)
                        .getMatchExpressions())
                .containsExactly(new NodeSelectorRequirement("zone", "In", List.of("n2")));
        assertThat(scene.assertWaiting(plain).getMessage()).contains("without the taint repair");
        stage().plane().admin().resource(rule).delete();
        scene.awaitRunning(plain);
    }

    @Test
    void aPodWaitsForItsDevicesDriverAndMovesOnWhenThatFails() {
        Scene scene = scene("n1", "n2");
        Stream.of("n1", "n2")
                .forEach(node -> publish(
                        scene,
                        node,
                        1,
                        "devices: [{name: d, bindingConditions: [Attached], bindingFailureConditions: [Broken]}]"));
        eventually(() -> assertThat(scene.devices("n1")).hasSize(1));
        BiConsumer<String, String> report = (pool, condition) -> {
            eventually(() -> assertThat(devicesOf(scene, "p")).containsExactly(pool + "/d"));
            scene.settle();
            assertThat(scene.allocations().get("p").path("bound").asBoolean()).isFalse();
            stage().plane().merge(read(scene, "p"), "status", """
                    {"status": {"devices": [{"driver": "%s.example.com", "pool": "%s", "device": "d", "conditions":
                      [{"type": "%s", "status": "True", "reason": "Test", "message": "", "lastTransitionTime": "2027-01-01T00:00:00Z"}]}]}}
                    """.formatted(scene.namespace(), pool, condition));
        };
        Pod pod = podWith(scene, "p", exactly(""));

        report.accept("n1", "Broken");
        report.accept("n2", "Attached");

        assertThat(Pods.nodeOf(scene.awaitRunning(pod))).isEqualTo(scene.nodeName("n2"));
        assertThat(scene.devices("n1").get(0).path("slotsUsed").asInt()).isZero();
    }

    @Test
    void anotherSchedulersAllocationIsRecordedAndMovedOnlyIfItBlocksItsOnePod() {
        Scene scene = scene("n1", "n2");
        Stream.of("n1", "n2").forEach(node -> publish(scene, node, 1, "devices: [{name: d}]"));
        stage().plane().merge(claim(scene, "theirs", exactly("")), "status", """
                {"status": {"allocation": {"devices": {"results": [{"request": "r", "driver": "%s.example.com", "pool": "n1", "device": "d"}]},
                  "nodeSelector": {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["%s"]}]}]}}}}
                """.formatted(
                        scene.namespace(), scene.nodeName("n1")));
        eventually(() -> assertThat(stage().berth().list("allocations?node=" + scene.nodeName("n1")))
                .singleElement()
                .matches(item -> item.path("pod").isNull()
                        && item.at("/claims/0").asString().equals("theirs")));
        claim(scene, "ours", exactly(""));
        Pod ours = scene.create(scene.pod("ours").claim("ours").pinTo(scene.nodeName("n1")));
        scene.assertWaiting(ours);
        assertThat(stage().berth().child().output())
                .contains(scene.namespace() + "/theirs was allocated by something other than Berth");

        scene.awaitRunning(scene.create(scene.pod("elsewhere").claim("theirs").pinTo(scene.nodeName("n2"))));

        scene.awaitRunning(ours);
    }

    @Test
    void whatIsMissingOrBrokenIsNamedAndCostsOnlyItsOwnPods() {
        Scene scene = scene("n1");
        Pod early = scene.create(scene.pod("early").claim("late"));
        Pod classless = podWith(scene, "classless", "requests: [{name: r, exactly: {deviceClassName: SCENE-late}}]");
        Pod faulty = podWith(
                scene,
                "faulty",
                exactly("selectors: [{cel: {expression: \"device.attributes['SCENE.example.com'].typo == 1\"}}]"));
        Function<String, HasMetadata> twin = name -> scene.apply(SLICE.formatted(
                        name, "nodeName: SCENE-n1, pool: {name: twins, resourceSliceCount: 2}, devices: [{name: d}]"))
                .get(0);
        twin.apply("a");
        twin.apply("b");
        publish(scene, "n1", 1, "devices: [{name: d0}, {name: d1}, {name: d2}]");

        scene.awaitReason(early, "the resource claim " + scene.namespace() + "/late does not exist");
        scene.awaitReason(classless, "device class " + scene.namespace() + "-late, which does not exist");
        scene.awaitReason(faulty, "typo");
        assertThat(stage().berth().child().output()).contains("/twins: it lists the device d twice");

        claim(scene, "late", exactly(""));
        scene.apply("apiVersion: resource.k8s.io/v1\nkind: DeviceClass\nmetadata: {name: SCENE-late}\nspec: {}");
        scene.awaitRunning(podWith(scene, "no-requests", ""));
        scene.awaitRunning(early);
        scene.awaitRunning(classless);
    }

    @Test
    void aPoolTooLargeForOneRecordIsRecordedWhole() {
        Scene scene = scene("n1");
        String attributes = IntStream.range(0, 30)
                .mapToObj(i -> "attribute" + i + ": {string: " + "v".repeat(60) + "}")
                .collect(Collectors.joining(", "));
        List<HasMetadata> slices = IntStream.range(0, 5)
                .mapToObj(slice -> scene.apply(SLICE.formatted(
                                "s" + slice,
                                "nodeName: SCENE-n1, pool: {name: big, resourceSliceCount: 5}, devices: ["
                                        + IntStream.range(0, 128)
                                                .mapToObj(i -> "{name: d" + i + "-" + slice + ", attributes: {"
                                                        + attributes + "}}")
                                                .collect(Collectors.joining(", "))
                                        + "]"))
                        .get(0))
                .toList();
        eventually(() -> assertThat(scene.devices("n1")).hasSize(640));

        stage().plane().admin().resource(slices.get(2)).delete();

        eventually(() -> assertThat(scene.devices("n1"))
                .hasSize(512)
                .noneMatch(device -> device.path("id").asString().endsWith("-2")));
        scene.awaitReason(podWith(scene, "all", exactly("allocationMode: All")), "pool of devices that is incomplete");
    }
}
