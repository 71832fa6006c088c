package dev.berth.simulator;

import dev.berth.kube.hami.HamiRequests;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaFluent;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodResourceClaim;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.PodSpecFluent;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirementsBuilder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Builds a Pod for Berth, container by container. */
public final class MockPod {
    private final PodBuilder pod;
    private int containers;

    public MockPod(String namespace, String name) {
        pod = new PodBuilder()
                .withMetadata(new ObjectMetaBuilder()
                        .withNamespace(namespace)
                        .withName(name)
                        .build())
                .withSpec(new PodSpecBuilder().withSchedulerName("berth").build());
    }

    /** Adds a container with these limits, which are its requests too. */
    public MockPod container(Map<String, ?> limits) {
        Map<String, Quantity> quantities = new HashMap<>();
        limits.forEach((resource, amount) -> quantities.put(resource, new Quantity(amount.toString())));
        Container container = new ContainerBuilder()
                .withName("c" + ++containers)
                .withImage("workload")
                .withResources(new ResourceRequirementsBuilder()
                        .withLimits(quantities)
                        .withRequests(quantities)
                        .build())
                .build();
        return spec(spec -> spec.addToContainers(container));
    }

    /** Adds a container with that much of one card. */
    public MockPod share(int memoryMiB) {
        return container(Map.of(HamiRequests.GPU, 1, HamiRequests.MEMORY, memoryMiB));
    }

    /** Adds a container with whole cards. */
    public MockPod gpus(int count) {
        return container(Map.of(HamiRequests.GPU, count));
    }

    /** Adds a container with the devices of that resource claim. */
    public MockPod claim(String claim) {
        return withClaim(new PodResourceClaim("devices" + containers, claim, null));
    }

    /** Adds a container with the devices of a claim that is to be made from that template. */
    public MockPod claimFrom(String template) {
        return withClaim(new PodResourceClaim("devices" + containers, null, template));
    }

    private MockPod withClaim(PodResourceClaim claim) {
        return container(Map.of())
                .spec(spec -> spec.addToResourceClaims(claim)
                        .editLastContainer()
                        .editResources()
                        .addNewClaim(claim.getName(), null)
                        .endResources()
                        .endContainer());
    }

    /** Makes an init container of the one that was added last. */
    public MockPod asInit(boolean sidecar) {
        return spec(spec -> {
            List<Container> all = new ArrayList<>(spec.buildContainers());
            Container init = all.remove(all.size() - 1);
            init.setRestartPolicy(sidecar ? "Always" : null);
            spec.withContainers(all).addToInitContainers(init);
        });
    }

    public MockPod pinTo(String node) {
        return spec(spec -> spec.addToNodeSelector("kubernetes.io/hostname", node));
    }

    public MockPod spec(Consumer<PodSpecFluent<?>> change) {
        var spec = pod.editSpec();
        change.accept(spec);
        spec.endSpec();
        return this;
    }

    public MockPod metadata(Consumer<ObjectMetaFluent<?>> change) {
        var metadata = pod.editMetadata();
        change.accept(metadata);
        metadata.endMetadata();
        return this;
    }

    public Pod build() {
        return pod.build();
    }
}
