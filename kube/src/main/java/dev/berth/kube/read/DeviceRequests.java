package dev.berth.kube.read;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Limits;
import dev.berth.kube.Pods;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.kube.hami.HamiSettings;
import dev.berth.kube.hami.Vendor;
import dev.berth.kube.plugin.CountedGpus;
import dev.berth.schemas.Ask;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A pod's requests for devices, in all dialects. */
public final class DeviceRequests {
    /** Resources whose plugins hand out no device without HAMi's decision. Also RE2, for the webhook's match condition. */
    public static final String OTHER_VENDORS = "cambricon[.]com/(vmlu|mlu[.]smlu[.].*)|hygon[.]com/dcu(num|mem|cores)"
            + "|iluvatar[.]ai/.*(-vgpu|[.]vMem|[.]vCore)|metax-tech[.]com/(sgpu|vmemory|vcore)"
            + "|mthreads[.]com/(vgpu|sgpu-.*)|enflame[.]com/(drs-gcu|gcu-memory|gcu-core)|kunlunxin[.]com/vxpu.*"
            + "|amd[.]com/gpu(mem|cores)|birentech[.]com/gpu|vastaitech[.]com/va";

    /** An Ascend chip that the settings do not describe may be HAMi's too. */
    private static final Pattern MAYBE_HAMI = Pattern.compile(OTHER_VENDORS + "|huawei[.]com/Ascend.*");

    private DeviceRequests() {}

    /** In the order of the containers. */
    public static List<Ask> asks(Pod pod, HamiSettings settings) {
        List<Ask> asks = new ArrayList<>();
        List<Container> containers = Pods.containers(pod);
        for (int position = 0; position < containers.size(); position++) {
            for (String resource : resourcesOf(containers.get(position))) {
                Vendor vendor = settings.vendorOf(resource);
                long count = HamiRequests.amount(containers.get(position), resource);
                if (count > 0 && vendor != null) {
                    asks.add(requireNonNull(HamiRequests.ask(pod, position, vendor)));
                } else if (count > 0 && CountedGpus.isCounted(resource)) {
                    asks.add(CountedGpus.ask(pod, position, resource, count));
                }
            }
        }
        return asks;
    }

    /** Why no cluster could serve the requests as they stand. */
    public static List<String> problems(Pod pod, HamiSettings settings) {
        List<String> problems = new ArrayList<>();
        long cards = 0;
        for (Container container : Pods.containers(pod)) {
            Set<Vendor> vendors = Collections.newSetFromMap(new IdentityHashMap<>());
            for (String resource : resourcesOf(container)) {
                Vendor vendor = ownerOf(resource, settings);
                String problem =
                        vendor != null && vendors.add(vendor) ? HamiRequests.problem(pod, container, vendor) : null;
                if (problem != null) {
                    problems.add("container " + container.getName() + " " + problem);
                }
                cards += settings.vendorOf(resource) != null || CountedGpus.isCounted(resource)
                        ? HamiRequests.amount(container, resource)
                        : 0;
            }
        }
        if (cards > Limits.DEVICES_PER_POD) {
            problems.add("it asks for " + cards + " GPUs, and the limit is " + Limits.DEVICES_PER_POD);
        }
        return problems;
    }

    /** The pod's HAMi resources that Berth has no decision for. */
    public static List<String> unserved(Pod pod, HamiSettings settings) {
        return Pods.containers(pod).stream()
                .flatMap(container -> resourcesOf(container).stream()
                        .filter(resource -> HamiRequests.amount(container, resource) > 0))
                .filter(resource -> ownerOf(resource, settings) == null
                        && MAYBE_HAMI.matcher(resource).matches())
                .distinct()
                .toList();
    }

    private static @Nullable Vendor ownerOf(String resource, HamiSettings settings) {
        return settings.vendors().stream()
                .filter(each -> each.resources().count().equals(resource)
                        || each.resources().shares().contains(resource))
                .findFirst()
                .orElse(null);
    }

    /** An extended resource must have a limit, so the limits name them all. */
    private static List<String> resourcesOf(Container container) {
        return container.getResources() == null
                ? List.of()
                : container.getResources().getLimits().keySet().stream()
                        .filter(name -> name.contains("/"))
                        .sorted()
                        .toList();
    }
}
