package dev.berth.kube.hami;

import dev.berth.core.Capacities;
import dev.berth.kube.MetadataPatch;
import dev.berth.kube.Pods;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The pod annotations that tell HAMi's device plugins which cards each container gets. */
public final class HamiDecision {
    public static final String ALLOCATED = "hami.io/vgpu-devices-allocated";
    public static final String TO_ALLOCATE = "hami.io/vgpu-devices-to-allocate";
    public static final String MIG = "hami.io/vgpu-mig-allocations";
    public static final String NODE = "hami.io/vgpu-node";
    public static final String TIME = "hami.io/vgpu-time";
    public static final String BIND_TIME = "hami.io/bind-time";
    public static final String BIND_PHASE = "hami.io/bind-phase";

    private static final String PREDICATE_TIME = "predicate-time";
    private static final Pattern CARDS =
            Pattern.compile("hami\\.io/.*-devices-(allocated|to-allocate)|huawei\\.com/Ascend.*|" + MIG);
    private static final Set<String> OTHERS = Set.of(NODE, TIME, BIND_TIME, BIND_PHASE, PREDICATE_TIME);
    private static final Duration CLOCK_SKEW = Duration.ofSeconds(5);
    private static final int LABEL_LENGTH_MAX = 63;

    private HamiDecision() {}

    public static MetadataPatch write(Pod pod, Holding holding, HamiSettings settings, Instant now) {
        String seconds = Long.toString(now.getEpochSecond());
        String node = holding.getNode();
        MetadataPatch patch = strip(pod)
                .annotate(NODE, node)
                .annotate(TIME, seconds)
                .annotate(BIND_TIME, seconds)
                .annotate(BIND_PHASE, "allocating")
                // Only HAMi's monitor reads the label, and a node's name may be too long for one.
                .label(NODE, node.length() <= LABEL_LENGTH_MAX ? node : null);
        for (Vendor vendor : settings.vendors()) {
            List<Grant> grants = holding.getGrants().stream()
                    .filter(grant ->
                            grant.getResource().equals(vendor.resources().count()))
                    .toList();
            if (!grants.isEmpty()) {
                String cards = encode(Pods.containers(pod).size(), grants, vendor);
                patch.annotate(vendor.keys().allocated(), cards)
                        .annotate(vendor.keys().toAllocate(), cards);
                addPlacements(patch, grants);
                if (vendor.templates() != null) {
                    patch.annotate(vendor.keys().runtime(), runtime(pod, grants, vendor.templates()))
                            .annotate(PREDICATE_TIME, seconds);
                }
            }
        }
        return patch;
    }

    /** Removes every trace of a decision from the pod, if it is unchanged. */
    public static MetadataPatch strip(Pod pod) {
        MetadataPatch patch = MetadataPatch.ifUnchanged(pod);
        pod.getMetadata().getAnnotations().keySet().stream()
                .filter(key -> OTHERS.contains(key) || CARDS.matcher(key).matches())
                .forEach(key -> patch.annotate(key, null));
        return patch.label(NODE, null);
    }

    /** The pod's annotations that name cards. */
    public static List<String> cardKeys(Pod pod) {
        return pod.getMetadata().getAnnotations().keySet().stream()
                .filter(key -> CARDS.matcher(key).matches())
                .sorted()
                .toList();
    }

    /** The plugin has handed out every group. */
    public static boolean isServed(Pod pod) {
        return "success".equals(Pods.annotation(pod, BIND_PHASE))
                && cardKeys(pod).stream()
                        .noneMatch(key -> key.endsWith("-to-allocate")
                                && Pods.text(pod, key).contains(","))
                && !isOlderThanItsPod(pod);
    }

    /** A pod made from another's manifest carries that one's decision, and has yet to call the plugin. */
    private static boolean isOlderThanItsPod(Pod pod) {
        String decided = Pods.text(pod, TIME);
        Instant created = Instant.parse(pod.getMetadata().getCreationTimestamp());
        return decided.matches("\\d{1,12}")
                && Instant.ofEpochSecond(Long.parseLong(decided)).isBefore(created.minus(CLOCK_SKEW));
    }

    /** One group for each container, empty ones too: the one layout that every plugin version reads. */
    private static String encode(int containers, List<Grant> grants, Vendor vendor) {
        StringBuilder text = new StringBuilder();
        for (int container = 0; container < containers; container++) {
            for (Grant grant : grants) {
                if (grant.getContainer() == container) {
                    String slot =
                            MigSlices.IN_GEOMETRY.matcher(grant.getSlice()).matches()
                                    ? "[" + grant.getSlice() + "]"
                                    : "";
                    text.append(String.join(
                            ",",
                            grant.getDevice() + slot,
                            vendor.word(),
                            amount(grant, Capacities.MEMORY_MIB) + "",
                            amount(grant, Capacities.CORES) + ":"));
                }
            }
            text.append(';');
        }
        return text.toString();
    }

    private static void addPlacements(MetadataPatch patch, List<Grant> grants) {
        ArrayNode placements = HamiCards.JSON.createArrayNode();
        Map<Integer, Integer> cardsSoFar = new HashMap<>();
        for (Grant grant : grants) {
            int deviceIndex = cardsSoFar.merge(grant.getContainer(), 1, Integer::sum) - 1;
            Matcher placed = MigSlices.PLACED.matcher(grant.getSlice());
            if (placed.matches()) {
                placements
                        .addObject()
                        .put("containerIndex", grant.getContainer())
                        .put("deviceIndex", deviceIndex)
                        .put("gpuUUID", grant.getDevice())
                        .put("profile", placed.group(1))
                        .putObject("placement")
                        .put("start", Integer.parseInt(placed.group(2)))
                        .put("size", Integer.parseInt(placed.group(3)));
            }
        }
        if (!placements.isEmpty()) {
            patch.annotate(MIG, placements.toString());
        }
    }

    /** Go's JSON, which leaves zero values out. */
    private static String runtime(Pod pod, List<Grant> grants, Vendor.Templates templates) {
        ArrayNode cards = HamiCards.JSON.createArrayNode();
        for (Grant grant : grants) {
            ObjectNode card = cards.addObject().put("UUID", grant.getDevice());
            String template = templates.names().get(amount(grant, Capacities.MEMORY_MIB));
            if (template != null && !Vendor.Templates.isSoft(pod)) {
                card.put("temp", template);
            }
            card.put("memory", amount(grant, Capacities.MEMORY_MIB));
            if (amount(grant, Capacities.CORES) > 0) {
                card.put("core", amount(grant, Capacities.CORES));
            }
        }
        return cards.toString();
    }

    private static long amount(Grant grant, String capacity) {
        return grant.getAmounts().getOrDefault(capacity, 0L);
    }
}
