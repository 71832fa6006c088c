package dev.berth.app;

import static dev.berth.app.rig.Scene.CARD_MIB;
import static dev.berth.app.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.app.rig.Audit;
import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.OnStage;
import dev.berth.app.rig.Scene;
import dev.berth.kube.Pods;
import dev.berth.kube.hami.HamiCards;
import dev.berth.kube.hami.HamiDecision;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.scheduling.v1.PriorityClassBuilder;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** What gets placed, what waits, and what bad input costs. */
class SchedulingIT extends OnStage {
    private Scene scene;

    @BeforeEach
    void newScene() {
        scene = stage().scene(Plugin.HAMI_2_10);
    }

    private List<String> logLinesAbout(String object) {
        return stage().berth()
                .child()
                .output()
                .lines()
                .filter(line -> line.contains(object))
                .toList();
    }

    @Test
    void wholeGpusOnACountOnlyNodeNeedNoAnnotationAndNameNoCard() {
        Scene plain = stage().scene(Plugin.STOCK);
        Node node = plain.addNode("n1", 4);

        Pod pod = plain.awaitRunning(plain.create(plain.pod("three").gpus(3)));
        Pod more = plain.create(plain.pod("two").gpus(2));

        assertThat(pod.getMetadata().getAnnotations()).isEmpty();
        assertThat(plain.read(node).getMetadata().getAnnotations()).isEmpty();
        assertThat(plain.assertWaiting(more).getReason()).isEqualTo("Unschedulable");
        plain.awaitReason(more, "1 short of nvidia.com/gpu");
        assertThat(plain.devices("n1"))
                .hasSize(4)
                .noneMatch(device -> device.path("identified").asBoolean());
        assertThat(plain.allocations().get("three").path("devices")).hasSize(3);
    }

    @Test
    void theReadmesExampleGetsItsShare() {
        scene.addNode("n1", 1);
        Pod example = stage().plane()
                .admin()
                .pods()
                .load(BerthProcess.ROOT.resolve("examples/share.yaml").toFile())
                .item();
        example.getMetadata().setNamespace(scene.namespace());

        Pod running = scene.awaitRunning(scene.create(example));

        assertThat(Audit.shares(running).values()).containsExactly(List.of(3000L, 30L));
    }

    @Test
    void freedRoomGoesToTheHighestPriority() {
        scene.create(new PriorityClassBuilder()
                .withNewMetadata()
                .withName("urgent")
                .endMetadata()
                .withValue(100)
                .build());
        scene.addNode("n1", 1);
        Pod holder = scene.awaitRunning(scene.createWhole("holder"));
        Pod early = scene.create(scene.pod("early").share(50000));
        Pod urgent = scene.create(scene.pod("urgent").share(60000).spec(spec -> spec.withPriorityClassName("urgent")));
        scene.awaitRunning(0, List.of(early, urgent));

        scene.forceDelete(holder);

        scene.awaitRunning(urgent);
        scene.assertWaiting(early);
    }

    @Test
    void podsOfOtherSchedulersCountAndAreNeverTouched() {
        scene.create(scene.node("n1").cards(1, CARD_MIB).resource("cpu", "4").build());
        Pod other = scene.awaitRunning(scene.create(scene.pod("other")
                .container(Map.of("cpu", 3))
                .spec(spec -> spec.withSchedulerName("other").withNodeName(scene.nodeName("n1")))));
        Pod theirs = scene.create(scene.pod("theirs").gpus(1).spec(spec -> spec.withSchedulerName("other")));

        Pod ours = scene.create(scene.pod("ours").container(Map.of("cpu", 2)));

        scene.awaitReason(ours, "1 short of cpu");
        assertThat(scene.read(theirs)).isEqualTo(theirs);
        assertThat(scene.read(other)).isEqualTo(other);
        scene.setPhase(other, "Succeeded");
        scene.awaitRunning(ours);
    }

    @Test
    void aPodWithUnknownCardsBlocksItsNodeUntilItIsGone() {
        scene.create(scene.node("n1").cards(2, CARD_MIB).build());
        CompletableFuture<Void> never = new CompletableFuture<>();
        stage().kubelets().inject(scene.namespace(), (step, pod) -> {
            if (pod.getMetadata().getName().equals("stranger")) {
                never.join();
            }
        });
        Pod stranger = scene.create(scene.pod("stranger")
                .gpus(1)
                .spec(spec -> spec.withSchedulerName("other").withNodeName(scene.nodeName("n1"))));

        Pod ours = scene.create(scene.pod("ours").share(1000));

        scene.awaitReason(ours, "1 running a pod whose cards are unknown");
        assertThat(scene.allocations().get("stranger").path("identified").asBoolean())
                .isFalse();
        never.completeExceptionally(new IllegalStateException("rejected"));
        scene.forceDelete(stranger);
        scene.awaitRunning(ours);
    }

    @Test
    void cordonsAndGatesHoldAPodUntilTheyAreLifted() {
        Node node = scene.addNode("n1", 1);
        stage().plane().merge(node, "", "{\"spec\":{\"unschedulable\":true}}");
        Pod pod = scene.create(scene.pod("pod")
                .share(1000)
                .spec(spec -> spec.withSchedulingGates(new PodSchedulingGate("example.com/gate"))));
        assertThat(scene.assertWaiting(pod).getReason()).isEqualTo("SchedulingGated");

        stage().plane().merge(pod, "", "{\"spec\":{\"schedulingGates\":null}}");
        scene.awaitReason(pod, "1 cordoned");
        stage().plane().merge(node, "", "{\"spec\":{\"unschedulable\":false}}");

        scene.awaitRunning(pod);
        eventually(() -> assertThat(stage().plane()
                        .admin()
                        .events()
                        .v1()
                        .events()
                        .inNamespace(scene.namespace())
                        .list()
                        .getItems())
                .filteredOn(event -> event.getRegarding().getName().equals("pod"))
                .extracting(event -> event.getReason())
                .containsExactlyInAnyOrder("FailedScheduling", "Scheduled"));
    }

    @Test
    void aBadRequestOrAMissingClaimHoldsUpOnlyItsOwnPod() {
        scene.addNode("n1", 1);
        Pod units = scene.create(scene.pod("units").container(Map.of("nvidia.com/gpu", 1, "nvidia.com/gpumem", "4Gi")));
        Pod volume = scene.create(scene.pod("volume")
                .share(1000)
                .spec(spec -> spec.addToVolumes(new VolumeBuilder()
                        .withName("v")
                        .withNewPersistentVolumeClaim("data", false)
                        .build())));
        Map<String, String> labels =
                IntStream.range(0, 4000).boxed().collect(Collectors.toMap(i -> "k" + i, i -> "v".repeat(60)));
        Pod huge = scene.create(scene.pod("huge").share(1000).metadata(metadata -> metadata.withLabels(labels)));

        scene.awaitRunning(scene.createWhole("good"));

        assertThat(scene.assertWaiting(units).getMessage()).contains("container c1", "4Gi", "MiB");
        assertThat(scene.assertWaiting(units).getReason()).isEqualTo("SchedulerError");
        assertThat(scene.assertWaiting(volume).getMessage()).contains("persistent volume claim", "does not exist");
        assertThat(scene.assertWaiting(huge).getMessage()).contains("over the limit of 200 KiB");
        assertThat(logLinesAbout(Pods.key(units))).singleElement().asString().contains("4Gi");
    }

    @Test
    void aMalformedOrMissingRegisterCostsOneNodeAndFreesNothing() {
        Node node = scene.addNode("n1", 2);
        scene.awaitRunning(scene.createWhole("holder"));
        scene.addNode("n2", 1);

        scene.annotate(node, HamiCards.REGISTER, "[{\"id\":");
        eventually(() -> assertThat(scene.devices("n1"))
                .hasSize(2)
                .allMatch(card -> card.path("reasons").toString().contains("not valid JSON")));
        Pod pinned = scene.create(scene.pod("pinned").gpus(1).pinTo(scene.nodeName("n1")));
        scene.awaitRunning(scene.createWhole("elsewhere"));
        scene.assertWaiting(pinned);
        assertThat(logLinesAbout("Node " + scene.nodeName("n1")))
                .singleElement()
                .asString()
                .contains(HamiCards.REGISTER, "not valid JSON");

        scene.annotate(node, HamiCards.REGISTER, null);
        eventually(() -> assertThat(scene.devices("n1"))
                .hasSize(2)
                .allMatch(card -> card.path("reasons").toString().contains("lists none now")));
        scene.assertWaiting(pinned);
        assertThat(scene.allocations()).containsOnlyKeys("holder", "elsewhere");

        scene.annotate(node, HamiCards.REGISTER, Pods.annotation(node, HamiCards.REGISTER));
        scene.awaitRunning(pinned);
    }

    @Test
    void aTenantCannotShrinkItsHoldingEvenAcrossARestart() {
        scene.addNode("n1", 1);
        Pod tenant = scene.awaitRunning(scene.createWhole("tenant"));

        scene.annotate(tenant, HamiDecision.ALLOCATED, scene.card("n1", 0) + ",NVIDIA,1,0:;");
        stage().berth().restart();

        scene.assertWaiting(scene.create(scene.pod("next").share(1000)));
        assertThat(scene.devices("n1").get(0).path("memoryUsedMiB").asLong()).isEqualTo(CARD_MIB);
    }

    @Test
    void updatesThatChangeNothingAppendNoEvent() {
        Node node = scene.addNode("n1", 1);
        Pod pod = scene.awaitRunning(scene.createWhole("pod"));
        eventually(() -> assertThat(scene.allocations().get("pod").path("bound").asBoolean())
                .isTrue());
        JsonNode before = stage().berth().list("clusters").get(0);

        scene.annotate(node, "hami.io/node-handshake", "Reported now");
        scene.annotate(pod, "note", "changed");

        Instant changed = Instant.now();
        eventually(() -> assertThat(Instant.parse(
                        stage().berth().list("clusters").get(0).path("lastSeen").asString()))
                .isAfter(changed.plusSeconds(1)));
        assertThat(stage().berth().list("clusters").get(0).path("sequence")).isEqualTo(before.path("sequence"));
    }
}
