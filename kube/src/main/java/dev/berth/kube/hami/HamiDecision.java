package dev.berth.kube.hami;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.kube.MetadataPatch;
import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The pod annotations that tell HAMi's device plugin which cards each container gets. */
public final class HamiDecision {
    public static final String ALLOCATED = "hami.io/vgpu-devices-allocated";
    public static final String TO_ALLOCATE = "hami.io/vgpu-devices-to-allocate";
    public static final String NODE = "hami.io/vgpu-node";
    public static final String TIME = "hami.io/vgpu-time";
    public static final String BIND_TIME = "hami.io/bind-time";
    public static final String BIND_PHASE = "hami.io/bind-phase";

    private static final Duration CLOCK_SKEW = Duration.ofSeconds(5);
    private static final int LABEL_LENGTH_MAX = 63;
    private static final Pattern AMOUNT = Pattern.compile("\\d{1,9}");

    private HamiDecision() {}

    public static MetadataPatch write(Pod pod, Holding holding, Instant now) {
        String devices = encode(Pods.containers(pod).size(), holding.getGrants());
        String seconds = Long.toString(now.getEpochSecond());
        String node = holding.getNode();
        return MetadataPatch.ifUnchanged(pod)
                .annotate(ALLOCATED, devices)
                .annotate(TO_ALLOCATE, devices)
                .annotate(NODE, node)
                .annotate(TIME, seconds)
                .annotate(BIND_TIME, seconds)
                .annotate(BIND_PHASE, "allocating")
                // Only HAMi's monitor reads the label, and a node's name may be too long for one.
                .label(NODE, node.length() <= LABEL_LENGTH_MAX ? node : null);
    }

    public static MetadataPatch strip(MetadataPatch patch) {
        List.of(ALLOCATED, TO_ALLOCATE, NODE, TIME, BIND_TIME, BIND_PHASE).forEach(key -> patch.annotate(key, null));
        return patch.label(NODE, null);
    }

    /** The plugin has handed out every group. */
    public static boolean isServed(Pod pod) {
        return "success".equals(Pods.annotation(pod, BIND_PHASE))
                && !requireNonNullElse(Pods.annotation(pod, TO_ALLOCATE), "").contains(",")
                && !isOlderThanItsPod(pod);
    }

    /** A pod made from another's manifest carries that one's decision, and has yet to call the plugin. */
    private static boolean isOlderThanItsPod(Pod pod) {
        String decided = requireNonNullElse(Pods.annotation(pod, TIME), "");
        Instant created = Instant.parse(pod.getMetadata().getCreationTimestamp());
        return decided.matches("\\d{1,12}")
                && Instant.ofEpochSecond(Long.parseLong(decided)).isBefore(created.minus(CLOCK_SKEW));
    }

    /** One group for each container, empty ones too: the one layout that every plugin version reads. */
    static String encode(int containers, List<Grant> grants) {
        StringBuilder text = new StringBuilder();
        for (int container = 0; container < containers; container++) {
            for (Grant grant : grants) {
                if (grant.getContainer() == container) {
                    text.append(grant.getDevice())
                            .append(",NVIDIA,")
                            .append(grant.getAmounts().get(Capacities.MEMORY_MIB))
                            .append(',')
                            .append(grant.getAmounts().get(Capacities.CORES))
                            .append(':');
                }
            }
            text.append(';');
        }
        return text.toString();
    }

    /** The cards that a bound pod's annotation gives it, or null if it has none. */
    public static @Nullable List<Grant> read(Pod pod, List<Ask> asks) throws Unreadable {
        String text = Pods.annotation(pod, ALLOCATED);
        if (text == null || asks.isEmpty()) {
            return null;
        }
        String decidedFor = Pods.annotation(pod, NODE);
        if (decidedFor != null && !decidedFor.equals(Pods.nodeOf(pod))) {
            throw new Unreadable(ALLOCATED + " was written for the node " + Unreadable.quote(decidedFor));
        }
        // HAMi's versions differ in which empty groups they write, so only the order of the others can be trusted.
        List<List<String>> groups = Arrays.stream(text.split(";"))
                .map(group -> Arrays.stream(group.split(":"))
                        .filter(card -> card.indexOf(',') > 0)
                        .toList())
                .filter(group -> !group.isEmpty())
                .toList();
        int initContainers = pod.getSpec().getInitContainers().size();
        List<Ask> served = groups.size() == asks.size()
                ? asks
                : asks.stream()
                        .filter(ask -> ask.getContainer() >= initContainers)
                        .toList(); // as HAMi up to 2.8
        if (groups.size() != served.size() || groups.isEmpty()) {
            throw new Unreadable(ALLOCATED + " names cards for " + groups.size() + " containers, but " + asks.size()
                    + " ask for GPUs");
        }
        List<Grant> grants = new ArrayList<>();
        for (int i = 0; i < groups.size(); i++) {
            Ask ask = served.get(i);
            if (groups.get(i).size() != ask.getCount() || grants.size() + ask.getCount() > Limits.DEVICES_PER_POD) {
                throw new Unreadable(ALLOCATED + " names " + groups.get(i).size()
                        + " cards for a container that asks for " + ask.getCount());
            }
            for (String card : groups.get(i)) {
                grants.add(grant(ask.getContainer(), card));
            }
        }
        return grants;
    }

    private static Grant grant(int container, String card) throws Unreadable {
        String[] fields = card.split(",", -1);
        // A MIG slice is written as its parent's id with a suffix in brackets.
        String id = fields[0].replaceFirst("\\[.*", "");
        if (fields.length < 4
                || !HamiCards.ID.matcher(id).matches()
                || !AMOUNT.matcher(fields[2]).matches()
                || !AMOUNT.matcher(fields[3]).matches()) {
            throw new Unreadable(ALLOCATED + " has " + Unreadable.quote(card) + " where id,type,MiB,cores belongs");
        }
        long memory = Long.parseLong(fields[2]);
        if (memory == 0) {
            throw new Unreadable(ALLOCATED + " gives 0 MiB of " + id + ", which HAMi's runtime takes as no limit");
        }
        return new Grant(
                container,
                id,
                Map.of(
                        Capacities.SLOTS,
                        1L,
                        Capacities.MEMORY_MIB,
                        memory,
                        Capacities.CORES,
                        Long.parseLong(fields[3])));
    }
}
