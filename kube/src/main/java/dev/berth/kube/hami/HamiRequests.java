package dev.berth.kube.hami;

import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.kube.Pods;
import dev.berth.kube.Quantities;
import dev.berth.schemas.Ask;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads a pod's GPU requests. A bare {@code nvidia.com/gpu} asks for whole cards, so it serves count-only nodes too. */
public final class HamiRequests {
    public static final String GPU = "nvidia.com/gpu";
    public static final String MEMORY = "nvidia.com/gpumem";
    public static final String MEMORY_PERCENT = "nvidia.com/gpumem-percentage";
    public static final String CORES = "nvidia.com/gpucores";

    /** They describe a share of a card, and are no resources of the node. */
    public static final Set<String> SHARE_RESOURCES = Set.of(MEMORY, MEMORY_PERCENT, CORES, "nvidia.com/priority");

    /** One tebibyte, which is what {@code 1Mi} would mean. From here on, a unit was surely written by mistake. */
    private static final long MEMORY_MIB_LIMIT = 1L << 20;

    private HamiRequests() {}

    public static boolean wantsGpu(Pod pod) {
        return Pods.containers(pod).stream().anyMatch(container -> amount(container, GPU) > 0);
    }

    /** One ask for each container with GPUs, even a faulty one: it may be running, and then it holds cards. */
    public static List<Ask> read(Pod pod, List<String> obstacles) {
        List<Ask> asks = new ArrayList<>();
        List<Container> containers = Pods.containers(pod);
        long cards = 0;
        for (int position = 0; position < containers.size(); position++) {
            Container container = containers.get(position);
            String problem = problem(container);
            if (problem != null) {
                obstacles.add("container " + container.getName() + " " + problem);
            }
            long count = amount(container, GPU);
            if (count > 0) {
                asks.add(ask(position, container, (int) Math.min(count, Limits.DEVICES_PER_POD)));
                cards += count;
            }
        }
        if (cards > Limits.DEVICES_PER_POD) {
            obstacles.add("it asks for " + cards + " of " + GPU + ", and the limit is " + Limits.DEVICES_PER_POD);
        }
        return asks;
    }

    private static Ask ask(int position, Container container, int count) {
        long cores = Math.min(amount(container, CORES), Capacities.CORES_PER_CARD);
        long memory = amount(container, MEMORY);
        if (memory > 0) {
            Map<String, Long> amounts =
                    Map.of(Capacities.SLOTS, 1L, Capacities.CORES, cores, Capacities.MEMORY_MIB, memory);
            return new Ask(position, GPU, count, amounts, Map.of());
        }
        long percent = amount(container, MEMORY_PERCENT);
        return new Ask(
                position,
                GPU,
                count,
                Map.of(Capacities.SLOTS, 1L, Capacities.CORES, cores),
                Map.of(Capacities.MEMORY_MIB, percent == 0 || percent > 100 ? 100 : (int) percent));
    }

    private static @Nullable String problem(Container container) {
        if (amount(container, MEMORY) >= MEMORY_MIB_LIMIT) {
            return "asks for " + MEMORY + ": " + quantity(container, MEMORY)
                    + ", but gpumem is a plain number of MiB (write 4096 for 4 GiB)";
        }
        if (amount(container, MEMORY_PERCENT) > 100) {
            return "asks for " + MEMORY_PERCENT + ": " + quantity(container, MEMORY_PERCENT) + ", which is over 100";
        }
        if (amount(container, GPU) == 0) {
            // The kubelet calls the device plugin for nvidia.com/gpu alone, so the container would start with no card.
            for (String share : List.of(MEMORY, MEMORY_PERCENT, CORES)) {
                if (amount(container, share) > 0) {
                    return "asks for " + share + " but not for " + GPU + " (add " + GPU + ": 1)";
                }
            }
        }
        return null;
    }

    private static long amount(Container container, String resource) {
        Quantity quantity = quantity(container, resource);
        return quantity == null ? 0 : Quantities.amount(resource, quantity);
    }

    private static @Nullable Quantity quantity(Container container, String resource) {
        ResourceRequirements resources = container.getResources();
        return resources == null
                ? null
                : resources
                        .getLimits()
                        .getOrDefault(resource, resources.getRequests().get(resource));
    }
}
