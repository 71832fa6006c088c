package dev.berth.app.rig;

import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Judges a cluster from its Nodes and Pods alone, with none of Berth's own parsing or fitting. */
public final class Audit {
    private static final String GPU = "nvidia.com/gpu";
    private static final Pattern JSON_CARD = Pattern.compile(
            "\"id\":\"([^\"]+)\".*?\"count\":(\\d+),\"devmem\":(\\d+),\"devcore\":(\\d+)[^}]*?(\"health\":true)?}");
    private static final Pattern LEGACY_CARD =
            Pattern.compile("([^,:]+),(\\d+),(\\d+),(\\d+),[^,]*,\\d+,(?:(true)|false)[^:]*:");
    private static final Pattern SHARE = Pattern.compile("([^,:;]+),NVIDIA,(\\d+),(\\d+):");

    /** What is left of a card. */
    private static final class Card {
        private long slots;
        private long memory;
        private long cores;
        private long size;
        private boolean healthy;
    }

    private record Room(Node node, Map<String, BigDecimal> resources, Map<String, Card> cards) {}

    private final Map<String, Room> rooms = new TreeMap<>();
    private final List<Pod> waiting = new ArrayList<>();
    private final List<String> overbooked = new ArrayList<>();

    public Audit(KubernetesClient client) {
        client.nodes()
                .list()
                .getItems()
                .forEach(node -> rooms.put(node.getMetadata().getName(), room(node)));
        for (Pod pod : client.pods().inAnyNamespace().list().getItems()) {
            if (pod.getSpec().getNodeName() == null) {
                waiting.add(pod);
            } else if (!Set.of("Succeeded", "Failed").contains(pod.getStatus().getPhase())) {
                charge(pod, rooms.get(pod.getSpec().getNodeName()));
            }
        }
        rooms.forEach((name, room) -> {
            room.resources().forEach((resource, left) -> {
                if (left.signum() < 0) {
                    overbooked.add(name + " " + resource);
                }
            });
            room.cards().forEach((id, card) -> {
                if (card.slots < 0 || card.memory < 0 || card.cores < 0) {
                    overbooked.add(name + " " + id);
                }
            });
        });
    }

    /** Each card or node resource of which running pods hold more than there is. */
    public List<String> overbooked() {
        return overbooked;
    }

    public int waiting() {
        return waiting.size();
    }

    /** It judges pods of one container, by node selector and room. */
    public List<String> waitingThoughTheyFit() {
        return waiting.stream()
                .filter(pod -> rooms.values().stream().anyMatch(room -> fits(pod, room)))
                .map(pod -> pod.getMetadata().getName())
                .toList();
    }

    /** Cards held, counting a share as its fraction of the card's memory. */
    public double cardsHeld() {
        return rooms.values().stream()
                .flatMap(room -> room.cards().values().stream())
                .mapToDouble(card -> 1 - (double) card.memory / card.size)
                .sum();
    }

    /** MiB and cores by card, as a pod's annotation has them. */
    public static Map<String, List<Long>> shares(Pod pod) {
        Map<String, List<Long>> shares = new TreeMap<>();
        sharesOf(pod)
                .forEach(share -> shares.merge(
                        share.group(1),
                        List.of(Long.parseLong(share.group(2)), Long.parseLong(share.group(3))),
                        (a, b) -> List.of(a.get(0) + b.get(0), a.get(1) + b.get(1))));
        return shares;
    }

    private static Stream<MatchResult> sharesOf(Pod pod) {
        return SHARE.matcher(pod.getMetadata().getAnnotations().getOrDefault("hami.io/vgpu-devices-allocated", ""))
                .results();
    }

    private static Room room(Node node) {
        Room room = new Room(node, new HashMap<>(), new HashMap<>());
        node.getStatus()
                .getAllocatable()
                .forEach((resource, amount) -> room.resources().put(resource, amount.getNumericalAmount()));
        String register = node.getMetadata().getAnnotations().getOrDefault("hami.io/node-nvidia-register", "");
        (register.startsWith("[") ? JSON_CARD : LEGACY_CARD)
                .matcher(register)
                .results()
                .forEach(found -> {
                    Card card = new Card();
                    card.slots = Long.parseLong(found.group(2));
                    card.size = Long.parseLong(found.group(3));
                    card.memory = card.size;
                    card.cores = Long.parseLong(found.group(4));
                    card.healthy = found.group(5) != null;
                    room.cards().put(found.group(1), card);
                });
        return room;
    }

    private void charge(Pod pod, Room room) {
        requests(pod).forEach((resource, amount) -> room.resources().merge(resource, amount.negate(), BigDecimal::add));
        List<MatchResult> shares = sharesOf(pod).toList();
        if (!room.cards().isEmpty()
                && shares.size()
                        != requests(pod).getOrDefault(GPU, BigDecimal.ZERO).intValue()) {
            overbooked.add(pod.getMetadata().getName() + " runs on cards that it does not name");
        }
        for (MatchResult share : shares) {
            Card card = room.cards().computeIfAbsent(share.group(1), unlisted -> new Card());
            card.slots--;
            card.memory -= Long.parseLong(share.group(2));
            card.cores -= Long.parseLong(share.group(3));
        }
    }

    private static Map<String, BigDecimal> requests(Pod pod) {
        Map<String, BigDecimal> requests = new HashMap<>(Map.of("pods", BigDecimal.ONE));
        pod.getSpec()
                .getContainers()
                .forEach(container -> container.getResources().getRequests().forEach((resource, amount) -> {
                    if (resource.equals(GPU) || !resource.startsWith(GPU)) {
                        requests.merge(resource, amount.getNumericalAmount(), BigDecimal::add);
                    }
                }));
        return requests;
    }

    private static boolean fits(Pod pod, Room room) {
        boolean nodeFits = room.node()
                        .getMetadata()
                        .getLabels()
                        .entrySet()
                        .containsAll(pod.getSpec().getNodeSelector().entrySet())
                && requests(pod).entrySet().stream()
                        .allMatch(wanted -> wanted.getValue()
                                        .compareTo(room.resources().getOrDefault(wanted.getKey(), BigDecimal.ZERO))
                                <= 0);
        if (!nodeFits || room.cards().isEmpty()) {
            return nodeFits;
        }
        long memory = limit(pod, "nvidia.com/gpumem", 0);
        long percent = limit(pod, "nvidia.com/gpumem-percentage", 100);
        long cores = Math.max(1, limit(pod, "nvidia.com/gpucores", 0));
        long cards = room.cards().values().stream()
                .filter(card -> card.healthy && card.slots > 0 && card.cores >= cores)
                .filter(card -> card.memory >= (memory > 0 ? memory : card.size * percent / 100))
                .count();
        return cards >= limit(pod, GPU, 0);
    }

    private static long limit(Pod pod, String resource, long otherwise) {
        Quantity quantity =
                pod.getSpec().getContainers().get(0).getResources().getLimits().get(resource);
        return quantity == null ? otherwise : quantity.getNumericalAmount().longValue();
    }
}
