package dev.berth.kube.hami;

import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Grant;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** Reads which cards a bound pod's decision gives it, whoever wrote the decision. */
public final class HamiGrants {
    private static final Pattern CARD =
            Pattern.compile("([^\\[,]*)(?:\\[([^]]*)])?,[^,]*,(\\d{1,9}),(\\d{1,9})(?:,.*)?");

    private HamiGrants() {}

    /** Null unless the pod has a decision for each of its asks. */
    public static @Nullable List<Grant> read(Pod pod, List<Ask> asks, HamiSettings settings) throws Unreadable {
        List<Grant> grants = new ArrayList<>();
        for (String resource : asks.stream().map(Ask::getResource).distinct().toList()) {
            Vendor vendor = settings.vendorOf(resource);
            if (vendor == null || Pods.annotation(pod, vendor.keys().allocated()) == null) {
                return null;
            }
            try {
                grants.addAll(read(
                        pod,
                        asks.stream()
                                .filter(ask -> ask.getResource().equals(resource))
                                .toList(),
                        vendor));
            } catch (Unreadable e) {
                throw new Unreadable(vendor.keys().allocated() + " cannot be read: " + e.getMessage());
            }
        }
        grants.sort(Comparator.comparingInt(Grant::getContainer));
        return grants.isEmpty() ? null : grants;
    }

    private static List<Grant> read(Pod pod, List<Ask> asks, Vendor vendor) throws Unreadable {
        String decidedFor = Pods.annotation(pod, HamiDecision.NODE);
        if (decidedFor != null && !decidedFor.equals(Pods.nodeOf(pod))) {
            throw new Unreadable("it was written for the node " + Unreadable.quote(decidedFor));
        }
        // HAMi's versions differ in which empty groups they write, so only the order of the others can be trusted.
        List<List<String>> groups = Arrays.stream(
                        Pods.text(pod, vendor.keys().allocated()).split(";"))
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
            throw new Unreadable(
                    "it names cards for " + groups.size() + " containers, but " + asks.size() + " ask for some");
        }
        Map<String, Deque<String>> placements = placements(pod);
        List<Grant> grants = new ArrayList<>();
        for (int i = 0; i < groups.size(); i++) {
            Ask ask = served.get(i);
            if (groups.get(i).size() != ask.getCount() || grants.size() + ask.getCount() > Limits.DEVICES_PER_POD) {
                throw new Unreadable(
                        "it names " + groups.get(i).size() + " cards for a container that asks for " + ask.getCount());
            }
            for (String card : groups.get(i)) {
                grants.add(grant(ask, card, placements));
            }
        }
        return grants;
    }

    /** The names of the pod's MIG instances on each card, in the order of its containers. */
    private static Map<String, Deque<String>> placements(Pod pod) throws Unreadable {
        Map<String, Deque<String>> byCard = new HashMap<>();
        try {
            for (JsonNode each : HamiCards.JSON.readTree(Pods.text(pod, HamiDecision.MIG))) {
                byCard.computeIfAbsent(each.path("gpuUUID").asString(), card -> new ArrayDeque<>())
                        .add(MigSlices.placedName(each.path("profile").asString(), each.path("placement")));
            }
        } catch (JacksonException e) {
            throw new Unreadable(HamiDecision.MIG + " is not a JSON list of instances");
        }
        return byCard;
    }

    private static Grant grant(Ask ask, String text, Map<String, Deque<String>> placements) throws Unreadable {
        Matcher card = CARD.matcher(text);
        if (!card.matches() || !HamiCards.ID.matcher(card.group(1)).matches()) {
            throw new Unreadable("it has " + Unreadable.quote(text) + " where id,type,MiB,cores belongs");
        }
        String id = card.group(1);
        long memory = Long.parseLong(card.group(3));
        long cores = Long.parseLong(card.group(4));
        if (memory == 0) {
            throw new Unreadable("it gives 0 MiB of " + id + ", which HAMi's runtime takes as no limit");
        }
        String slice = card.group(2) != null
                ? card.group(2)
                : placements.getOrDefault(id, new ArrayDeque<>()).poll();
        if (slice != null) {
            return new Grant(
                    ask.getContainer(), ask.getResource(), id, slice, MigSlices.amounts(slice, memory, cores), false);
        }
        Map<String, Long> amounts =
                Map.of(Capacities.SLOTS, 1L, Capacities.MEMORY_MIB, memory, Capacities.CORES, cores);
        return new Grant(ask.getContainer(), ask.getResource(), id, "", amounts, ask.getPassing());
    }
}
