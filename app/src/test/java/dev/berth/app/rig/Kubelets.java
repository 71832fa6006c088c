package dev.berth.app.rig;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.client.Clients;
import dev.berth.kube.client.HttpApiServer;
import dev.berth.kube.client.InformerMirror;
import dev.berth.simulator.Faults;
import dev.berth.simulator.KubeletStandIn;
import dev.berth.simulator.KubeletStandIn.Delivery;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;

/** The kubelet stand-in on a real control plane, with a record of what each container was given. */
public final class Kubelets implements AutoCloseable {
    private final KubernetesClient client;
    private final InformerMirror mirror;
    private final KubeletStandIn standIn;
    private final Map<String, List<Delivery>> deliveries = new ConcurrentHashMap<>();
    private final Map<String, Faults> faultsByNamespace = new ConcurrentHashMap<>();

    public Kubelets(ControlPlane plane) {
        client = Clients.connect(plane.config(ControlPlane.User.ADMIN));
        mirror = new InformerMirror(client);
        Waiting.within(Duration.ofMinutes(1)).until(mirror::isLive);
        standIn = new KubeletStandIn(
                new HttpApiServer(client, "kubelet"),
                mirror,
                (step, pod) -> faultsByNamespace
                        .getOrDefault(pod.getMetadata().getNamespace(), Faults.NONE)
                        .before(step, pod),
                Duration.ofMillis(500),
                delivery -> deliveries
                        .computeIfAbsent(delivery.podUid(), uid -> new CopyOnWriteArrayList<>())
                        .add(delivery));
    }

    public Mirror mirror() {
        return mirror;
    }

    public void inject(String namespace, Faults faults) {
        faultsByNamespace.put(namespace, faults);
    }

    public int podsServed() {
        return deliveries.size();
    }

    /** Whether each of the pod's containers got just the cards that the pod's permanent annotation lists for it. */
    public boolean gotItsOwnCards(Pod pod) {
        String[] groups = requireNonNullElse(Pods.annotation(pod, "hami.io/vgpu-devices-allocated"), "")
                .split(";");
        List<Delivery> expected = IntStream.range(0, groups.length)
                .filter(container -> !groups[container].isEmpty())
                .mapToObj(container -> new Delivery(Pods.uid(pod), container, Pods.uid(pod), groups[container]))
                .toList();
        return !expected.isEmpty() && expected.equals(deliveries.get(Pods.uid(pod)));
    }

    /** Calls that were served from another pod's annotation. */
    public List<Delivery> misdeliveries() {
        return deliveries.values().stream()
                .flatMap(List::stream)
                .filter(each -> !each.podUid().equals(each.meantFor()))
                .toList();
    }

    @Override
    public void close() {
        standIn.close();
        mirror.close();
        client.close();
    }
}
