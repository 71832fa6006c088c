package dev.berth.app;

import static dev.berth.app.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.Child;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Kubelets;
import dev.berth.kube.Pods;
import dev.berth.kube.gang.GangRef;
import dev.berth.kube.hami.HamiDecision;
import dev.berth.kube.hami.NodeLock;
import dev.berth.simulator.MockNode;
import dev.berth.simulator.MockPod;
import dev.berth.simulator.Plugin;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Taint;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The way from HAMi's scheduler to Berth and back, each step on a cluster of its own. */
class SwitchingIT {
    private static final int CARD_MIB = 81920;

    private final Deque<AutoCloseable> started = new ArrayDeque<>();
    private Path folder;
    private ControlPlane plane;

    @BeforeEach
    void start(@TempDir Path temporary) throws Exception {
        folder = temporary;
        plane = own(new ControlPlane(folder));
    }

    @AfterEach
    void stop() throws Exception {
        for (AutoCloseable each : started) {
            each.close();
        }
    }

    private <T extends AutoCloseable> T own(T thing) {
        started.push(thing);
        return thing;
    }

    private BerthProcess run(ControlPlane.User user, Object... options) throws IOException {
        Object[] arguments = Stream.concat(
                        Stream.of("run", "--kubeconfig", plane.kubeconfig(user, plane.port())), Stream.of(options))
                .toArray();
        return own(new BerthProcess(folder, arguments)).start();
    }

    private Child command(Object... arguments) {
        return BerthProcess.run(
                folder,
                Map.of(
                        "BERTH_KUBECONFIG",
                        plane.kubeconfig(ControlPlane.User.ADMIN, plane.port()).toString()),
                arguments);
    }

    private <T extends HasMetadata> T create(T object) {
        return plane.admin().resource(object).create();
    }

    private <T extends HasMetadata> T read(T object) {
        return plane.admin().resource(object).require();
    }

    private static MockPod pod(String name, String scheduler) {
        return new MockPod("default", name).spec(spec -> spec.withSchedulerName(scheduler));
    }

    private Pod placedByHami(String name, int asked, int given) {
        Pod pod = create(pod(name, "hami-scheduler")
                .share(asked)
                .spec(spec -> spec.withNodeName("n1"))
                .metadata(metadata ->
                        metadata.addToAnnotations(HamiDecision.ALLOCATED, "GPU-n1-0,NVIDIA," + given + ",0:;"))
                .build());
        plane.merge(pod, "status", "{\"status\":{\"phase\":\"Running\"}}");
        return read(pod);
    }

    @Test
    void anObserverNeedsOnlyToReadAndReportsAmountsThatItWouldHaveResolvedDifferently() throws IOException {
        create(new MockNode("n1", Plugin.HAMI_2_9).cards(1, CARD_MIB).build());
        placedByHami("same", 1000, 1000);
        Pod pending = create(pod("pending", "hami-scheduler").share(1000).build());
        BerthProcess observer = run(ControlPlane.User.READER, "--observe", "--scheduler-name", "hami-scheduler");

        placedByHami("scaled", 10, 10240);

        eventually(
                () -> assertThat(observer.list("allocations"))
                        .extracting(item -> item.path("mismatch").asString(""))
                        .containsExactly(
                                "",
                                "container 1 has 10240 MiB and 0 cores of GPU-n1-0, where Berth would give 10 MiB and 0 cores"));
        assertThat(observer.child().output().lines().filter(line -> line.contains("WARN")))
                .singleElement()
                .asString()
                .contains("default/scaled");
        assertThat(command("why", "default/pending", "--server", observer.url()).output())
                .startsWith("The pod fits");
        assertThat(read(pending)).isEqualTo(pending);
    }

    @Test
    void berthTakesOverSomeNodesAndHamisNameWithTheRunningPodsWhereTheyAre() throws IOException {
        Node theirs = new MockNode("n0", Plugin.HAMI_2_9).cards(8, CARD_MIB).build();
        theirs.getMetadata().getAnnotations().put(NodeLock.ANNOTATION, "2027-01-01T00:00:00Z,default,on-its-way");
        Node untouched = create(theirs);
        create(new MockNode("n1", Plugin.HAMI_2_9)
                .label("trial", "yes")
                .cards(1, CARD_MIB)
                .build());
        placedByHami("old", 60000, 60000);
        own(new Kubelets(plane)); // only now, so that it finds that pod running already
        run(ControlPlane.User.BERTH, "--scheduler-name", "berth,hami-scheduler", "--node-selector", "trial=yes");

        List<Pod> fitting = List.of(
                create(pod("a", "berth").share(10000).build()),
                create(pod("b", "hami-scheduler").share(10000).build()));
        eventually(() -> assertThat(fitting).allMatch(pod -> "n1".equals(Pods.nodeOf(read(pod)))));
        Pod tooMuch = create(pod("c", "berth").share(10000).build());

        eventually(() -> assertThat(read(tooMuch).getStatus().getConditions().toString())
                .contains("1 outside Berth's --node-selector, 1 short of GPU memory"));
        assertThat(read(untouched)).isEqualTo(untouched);
    }

    @Test
    void r23WhyIsThisPodWaiting() throws IOException {
        Node tainted = new MockNode("n2", Plugin.HAMI_2_10).cards(8, CARD_MIB).build();
        tainted.getSpec().setTaints(List.of(new Taint("NoSchedule", "team", null, "a")));
        Node small = new MockNode("n1", Plugin.HAMI_2_10).cards(2, CARD_MIB).build();
        plane.createAll(List.of(
                small, tainted, new MockNode("n3", Plugin.STOCK).build(), new MockNode("n4", Plugin.STOCK).build()));
        BerthProcess berth = run(ControlPlane.User.BERTH);
        Pod pod = create(pod("wide", "berth")
                .container(Map.of("nvidia.com/gpu", 4, "nvidia.com/gpumem", 4096))
                .build());
        String message =
                "0/4 nodes are available: 2 without GPUs, 1 with 2 cards where 4 distinct cards are needed, 1 with the untolerated taint team.";

        eventually(() -> assertThat(read(pod).getStatus().getConditions())
                .extracting("status", "reason", "message")
                .containsExactly(tuple("False", "Unschedulable", message)));
        for (int retry = 0; retry < 3; retry++) {
            plane.merge(small, "", "{\"metadata\":{\"labels\":{\"retry\":\"" + retry + "\"}}}");
            assertThat(command("why", "wide", "--server", berth.url()).output().lines())
                    .startsWith(
                            message,
                            "Nearest miss: n1, with 2 cards where 4 distinct cards are needed (wanted 4, available 2)")
                    .hasSize(8);
        }
        assertThat(plane.admin()
                        .events()
                        .v1()
                        .events()
                        .inNamespace("default")
                        .list()
                        .getItems())
                .extracting("note")
                .containsExactly(message);
        assertThat(command("why", "default/nobody", "--server", berth.url()).awaitExit())
                .isOne();
    }

    private BerthProcess registerWebhook() throws IOException {
        plane.apply(
                "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: default}\ndata: {device-config.yaml: 'nvidia: {overwriteEnv: true}'}");
        int port = Child.freePort();
        BerthProcess webhook = run(
                ControlPlane.User.ADMIN,
                "--roles",
                "webhook",
                "--hami-config",
                "default/settings",
                "--webhook-port",
                port,
                "--webhook-cert",
                plane.certificate(),
                "--webhook-key",
                plane.certificate().resolveSibling("apiserver.key"));
        String printed = command(
                        "webhook-config",
                        "--hami-config",
                        "default/settings",
                        "--url",
                        "https://127.0.0.1:" + port,
                        "--ca-bundle",
                        plane.certificate())
                .output();
        plane.apply(printed.substring(printed.indexOf("---")));
        return webhook;
    }

    @Test
    void theWebhookRoutesDefaultsAndRefusesAndFailsClosedOnlyForItsOwnPods() throws IOException {
        BerthProcess webhook = registerWebhook();
        Function<MockPod, Pod> admit =
                pod -> plane.admin().resource(pod.build()).dryRun().create();
        Supplier<MockPod> usual = () -> pod("p", "default-scheduler");

        eventually(() -> assertThat(admit.apply(usual.get().gpus(1)).getSpec().getSchedulerName())
                .isEqualTo("berth"));
        assertThat(admit.apply(usual.get().claim("c")).getSpec().getSchedulerName())
                .isEqualTo("berth");
        for (MockPod launcher : List.of(
                usual.get().metadata(meta -> meta.addToLabels(GangRef.KUEUE_LABEL, "g")),
                usual.get().metadata(meta -> meta.addToAnnotations(GangRef.VOLCANO_ANNOTATION, "g")))) {
            Pod routed = admit.apply(launcher.container(Map.of("cpu", 1)));
            assertThat(routed.getSpec().getSchedulerName()).isEqualTo("berth");
        }
        assertThat(webhook.dataDir()).doesNotExist();
        List<Container> containers = admit.apply(pod("p", "hami-scheduler")
                        .gpus(1)
                        .container(Map.of("nvidia.com/gpumem", 3000, "nvidia.com/priority", 1))
                        .container(Map.of()))
                .getSpec()
                .getContainers();
        assertThat(containers)
                .extracting(
                        each -> new TreeMap<>(each.getResources().getLimits()).toString(),
                        each -> each.getEnv().stream()
                                .map(variable -> variable.getName() + "=" + variable.getValue())
                                .toList())
                .containsExactly(
                        tuple("{nvidia.com/gpu=1, nvidia.com/gpucores=100}", List.of()),
                        tuple(
                                "{nvidia.com/gpu=1, nvidia.com/gpumem=3k, nvidia.com/priority=1}",
                                List.of("CUDA_TASK_PRIORITY=1")),
                        tuple("{}", List.of("NVIDIA_VISIBLE_DEVICES=none")));
        assertThat(admit.apply(usual.get().container(Map.of("cpu", 1)))
                        .getSpec()
                        .getSchedulerName())
                .isEqualTo("default-scheduler");
        assertThat(Stream.of("hygon.com/dcunum", "huawei.com/Ascend910")
                        .map(resource -> admit.apply(usual.get().container(Map.of(resource, 1)))
                                .getSpec()
                                .getSchedulerName()))
                .containsExactly("berth", "default-scheduler");
        assertThatThrownBy(() -> admit.apply(usual.get().container(Map.of("nvidia.com/gpumem", "4Gi"))))
                .hasMessageContaining("a plain number of MiB");
        assertThatThrownBy(() -> admit.apply(usual.get().gpus(1).spec(spec -> spec.withNodeName("n1"))))
                .hasMessageContaining("use a nodeSelector");
        assertThatThrownBy(() -> admit.apply(usual.get()
                        .gpus(1)
                        .metadata(metadata -> metadata.addToAnnotations(HamiDecision.ALLOCATED, "x"))))
                .hasMessageContaining("the scheduler's to write");

        assertThat(webhook.child().terminate()).isZero();
        assertThat(command("handback").output())
                .contains("webhook is still registered")
                .doesNotContain("is ready");
        assertThatThrownBy(() -> admit.apply(usual.get().gpus(1).asInit(false).container(Map.of())))
                .hasMessageContaining("failed calling webhook");
        assertThat(Stream.of(
                                usual.get().container(Map.of("cpu", 1)),
                                usual.get().gpus(0),
                                pod("p", "volcano").gpus(1),
                                usual.get()
                                        .gpus(1)
                                        .metadata(metadata -> metadata.addToLabels("hami.io/webhook", "ignore")))
                        .map(admit))
                .noneMatch(pod -> pod.getSpec().getSchedulerName().equals("berth"));
    }

    @Test
    void handbackFinishesAHandOffThatBerthDiedInAndUndoesOneThatItHadOnlyBegun() throws Exception {
        Kubelets kubelets = own(new Kubelets(plane));
        CompletableFuture<Void> resumed = new CompletableFuture<>();
        kubelets.inject("default", (step, pod) -> resumed.join());
        Node busy =
                create(new MockNode("n1", Plugin.HAMI_2_10).cards(1, CARD_MIB).build());
        BerthProcess berth = run(ControlPlane.User.BERTH);
        Pod inFlight = create(pod("in-flight", "berth").share(1000).build());
        eventually(() -> assertThat(Pods.nodeOf(read(inFlight))).isNotNull());
        create(pod("queued", "berth").share(1000).build());
        assertThat(command("handback").output()).contains("Berth is still running");
        berth.child().close();

        // As a crash between the lock and the Binding leaves them.
        Node begun = new MockNode("n2", Plugin.HAMI_2_10).cards(1, CARD_MIB).build();
        begun.getMetadata().getAnnotations().put(NodeLock.ANNOTATION, "2027-01-01T00:00:00Z,default,decided");
        create(begun);
        Pod decided = create(pod("decided", "berth")
                .share(1000)
                .metadata(metadata -> metadata.addToAnnotations(HamiDecision.ALLOCATED, "GPU-n2-0,NVIDIA,1000,0:;")
                        .addToAnnotations(HamiDecision.NODE, "n2"))
                .build());
        assertThat(command("handback", "--dry-run").output())
                .contains(
                        "Would strip",
                        "Would wait for the hand-off of default/in-flight",
                        "Would clear the lock on n2");
        assertThat(read(decided)).isEqualTo(decided);

        Child handback = own(new Child(
                folder,
                Map.of(),
                List.of(
                        BerthProcess.LAUNCHER,
                        "handback",
                        "--kubeconfig",
                        plane.kubeconfig(ControlPlane.User.BERTH, plane.port()))));
        handback.awaitUp(() -> handback.output().contains("Waiting for the hand-off of default/in-flight"));
        assertThat(NodeLock.isSet(read(busy))).isTrue();
        resumed.complete(null);

        assertThat(handback.awaitExit()).as(handback.output()).isZero();
        assertThat(handback.output())
                .endsWith("  default/decided\n  default/queued\nThe cluster is ready for HAMi's scheduler.\n");
        assertThat(kubelets.gotItsOwnCards(read(inFlight))).isTrue();
        assertThat(read(decided).getMetadata().getAnnotations()).isEmpty();
        assertThat(List.of(read(busy), read(begun))).noneMatch(NodeLock::isSet);
    }

    @Test
    void mockNodesRunPodsAndLeaveNoTrace() throws IOException {
        Node plain = new MockNode("plain", Plugin.STOCK).build();
        plain.getMetadata().getLabels().remove(Plugin.LABEL);
        Node before = create(plain);
        Node real = create(new MockNode("real", Plugin.STOCK)
                .label("nvidia.com/gpu.present", "true")
                .build());
        assertThat(command("mock", "--on", "real").output()).contains("may have real GPUs");
        Child mock = own(new Child(
                folder,
                Map.of(),
                List.of(
                        BerthProcess.LAUNCHER,
                        "mock",
                        "--nodes",
                        2,
                        "--gpus",
                        1,
                        "--on",
                        "plain",
                        "--kubeconfig",
                        plane.kubeconfig(ControlPlane.User.ADMIN, plane.port()))));
        mock.awaitUp(() -> mock.output().contains("Playing 3 nodes"));
        run(ControlPlane.User.BERTH);

        List<Pod> pods = IntStream.range(0, 6)
                .mapToObj(i ->
                        create(pod("half-" + i, "berth").share(CARD_MIB / 2).build()))
                .toList();
        eventually(() -> assertThat(pods)
                .allMatch(pod -> Pods.phase(read(pod)).equals("Running") && HamiDecision.isServed(read(pod))));
        plane.admin().pods().inNamespace("default").delete();
        eventually(() -> assertThat(
                        plane.admin().pods().inNamespace("default").list().getItems())
                .isEmpty());
        assertThat(plane.admin().leases().inNamespace("kube-node-lease").list().getItems())
                .hasSize(2);

        create(new MockNode("berth-mock-3", Plugin.STOCK).build());
        assertThat(command("mock", "--nodes", 3, "--gpus", 1).output())
                .isEqualTo("berth: the node berth-mock-3 exists, and is not a mock\n");
        plane.admin().nodes().withName("berth-mock-3").delete();

        assertThat(mock.terminate()).isZero();
        assertThat(mock.output()).hasLineCount(1);
        assertThat(command("mock", "--clean").output()).contains("Deleted berth-mock-2", "Restored plain");
        assertThat(plane.admin().nodes().list().getItems())
                .usingRecursiveFieldByFieldElementComparatorIgnoringFields(
                        "metadata.resourceVersion", "metadata.managedFields", "apiVersion", "kind")
                .containsExactly(before, real);
        assertThat(plane.admin().leases().inNamespace("kube-node-lease").list().getItems())
                .isEmpty();
    }
}
