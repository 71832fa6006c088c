package dev.berth.kube.hami;

import dev.berth.core.Attributes;
import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.core.Sources;
import dev.berth.kube.Pods;
import dev.berth.kube.Quantities;
import dev.berth.kube.Unreadable;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceReport;
import dev.berth.schemas.Slice;
import io.fabric8.kubernetes.api.model.Node;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads the cards that HAMi's device plugin registers: as JSON from 2.8 on, and before that as a delimited list. */
public final class HamiCards {
    public static final String REGISTER = "hami.io/node-nvidia-register";

    private static final String CORDON = "hami.io/device-cordon";
    private static final String DEFAULT_MODE = "hami-core";

    /** The delimited form's fields, in order, by their JSON names. The last two are optional. */
    private static final List<String> FIELDS =
            List.of("id", "count", "devmem", "devcore", "type", "numa", "health", "index", "mode");

    private static final String MIG_PROFILES = "migProfiles";
    private static final List<String> JSON_FIELDS =
            Stream.concat(FIELDS.stream(), Stream.of(MIG_PROFILES)).toList();

    /** Decisions list ids between commas, colons and semicolons. */
    static final Pattern ID = Pattern.compile("[\\p{Graph}&&[^,:;\\[]]{1,128}");

    private static final Pattern NUMBER = Pattern.compile("-?\\d{1,9}");
    static final JsonMapper JSON = new JsonMapper();

    private HamiCards() {}

    /** Whether HAMi's plugin for this vendor runs here, or did. Some of HAMi's schedulers offer a handshake to every node. */
    public static boolean describes(Node node, Vendor vendor) {
        return Pods.annotation(node, vendor.keys().register()) != null
                || (Pods.annotation(node, vendor.keys().handshake()) != null
                        && Stream.ofNullable(node.getStatus())
                                .flatMap(status -> Stream.of(status.getCapacity(), status.getAllocatable()))
                                .anyMatch(resources -> Quantities.amounts(resources)
                                                .getOrDefault(vendor.resources().count(), 0L)
                                        > 0));
    }

    public static List<DeviceReport> read(Node node, Vendor vendor) throws Unreadable {
        String register = vendor.keys().register();
        String text = Pods.annotation(node, register);
        if (text == null) {
            throw new Unreadable(
                    register + " is missing, though " + vendor.keys().handshake() + " marks the node as HAMi's");
        }
        Map<String, Map<String, Integer>> links = links(node, vendor);
        try {
            List<Map<String, String>> cards = text.strip().startsWith("[") ? fromJson(text) : fromDelimited(text);
            if (cards.isEmpty() || cards.size() > Limits.DEVICES_PER_NODE) {
                throw new Unreadable(
                        "it lists " + cards.size() + " cards, where 1 to " + Limits.DEVICES_PER_NODE + " are allowed");
            }
            Map<String, DeviceReport> reports = new TreeMap<>();
            for (Map<String, String> card : cards) {
                DeviceReport report = report(card, node, vendor, links);
                if (reports.put(report.getDevice().getId(), report) != null) {
                    throw new Unreadable(
                            "it lists the card " + report.getDevice().getId() + " twice");
                }
            }
            return List.copyOf(reports.values());
        } catch (Unreadable e) {
            throw new Unreadable(register + " is malformed: " + e.getMessage());
        }
    }

    private static Map<String, Map<String, Integer>> links(Node node, Vendor vendor) throws Unreadable {
        Map<String, Map<String, Integer>> links = new HashMap<>();
        try {
            for (JsonNode card : JSON.readTree(Pods.text(node, vendor.keys().links()))) {
                Map<String, Integer> scores = new HashMap<>();
                card.path("score").forEachEntry((other, score) -> scores.put(other, score.intValue()));
                links.put(card.path("uuid").asString(), scores);
            }
        } catch (JacksonException e) {
            throw new Unreadable(
                    vendor.keys().links() + " is malformed: it is not a JSON list of cards and their scores");
        }
        return links;
    }

    private static List<Map<String, String>> fromJson(String text) throws Unreadable {
        List<Map<String, String>> cards = new ArrayList<>();
        try {
            for (JsonNode entry : JSON.readTree(text)) {
                Map<String, String> card = new HashMap<>();
                for (String field : JSON_FIELDS) {
                    JsonNode value = entry.path(field);
                    if (!value.isMissingNode() && !value.isNull()) {
                        card.put(field, value.isString() ? value.stringValue() : value.toString());
                    }
                }
                cards.add(card);
            }
        } catch (JacksonException e) {
            TokenStreamLocation where = e.getLocation();
            throw new Unreadable(
                    "it is not valid JSON" + (where == null ? "" : " at character " + where.getCharOffset()));
        }
        return cards;
    }

    private static List<Map<String, String>> fromDelimited(String text) throws Unreadable {
        if (!text.contains(":") || text.strip().startsWith("{")) {
            throw new Unreadable(
                    Unreadable.quote(text) + " is neither a JSON array nor a list of records that end in ':'");
        }
        List<Map<String, String>> cards = new ArrayList<>();
        for (String entry : text.split(":", -1)) {
            if (entry.isBlank()) {
                continue;
            }
            String[] values = entry.split(",", -1);
            if (values.length != FIELDS.size() && values.length != FIELDS.size() - 2) {
                throw new Unreadable(
                        "the record " + Unreadable.quote(entry) + " has " + values.length + " fields, not 7 or 9");
            }
            Map<String, String> card = new HashMap<>();
            for (int i = 0; i < values.length; i++) {
                card.put(FIELDS.get(i), values[i].strip());
            }
            cards.add(card);
        }
        return cards;
    }

    private static DeviceReport report(
            Map<String, String> card, Node node, Vendor vendor, Map<String, Map<String, Integer>> links)
            throws Unreadable {
        String id = card.getOrDefault("id", "");
        if (!ID.matcher(id).matches()) {
            throw new Unreadable(Unreadable.quote(id) + " cannot be a card's id");
        }
        String mode = card.getOrDefault("mode", "").isEmpty() ? DEFAULT_MODE : card.getOrDefault("mode", "");
        String model = card.getOrDefault("type", "");
        Map<String, String> attributes = new HashMap<>(Map.of(
                Attributes.MODEL,
                model,
                Attributes.INDEX,
                Long.toString(number(card, "index", 0)),
                Attributes.NUMA,
                Long.toString(number(card, "numa", -1)),
                Attributes.MODE,
                mode));
        Map<String, Long> capacity = new HashMap<>(Map.of(
                Capacities.SLOTS, number(card, "count", 0),
                Capacities.MEMORY_MIB, number(card, "devmem", 0),
                Capacities.CORES, number(card, "devcore", 0)));
        if (vendor.templates() != null) {
            // Its plugin registers a number of AI cores, but a soft share is asked for in percent.
            capacity.put(Capacities.CORES, Capacities.CORES_PER_CARD);
            attributes.put(Attributes.MODE, vendor.templates().modeOf(node));
        }
        List<Slice> slices = List.of();
        if (mode.equals("mig")) {
            slices = card.containsKey(MIG_PROFILES)
                    ? MigSlices.ofProfiles(card.get(MIG_PROFILES))
                    : MigSlices.ofGeometries(vendor.geometriesFor(model));
            slices.forEach(slice -> slice.getAmounts().keySet().stream()
                    .filter(MigSlices::isCounter)
                    .forEach(name -> capacity.put(name, MigSlices.capacityOf(name))));
        }
        String unserved = mode.equals("mig") && slices.isEmpty() ? "MIG mode with no known profile" : null;
        Map<String, String> signals = Map.of(
                "hami",
                isHealthy(card) ? "" : "the device plugin reports the card unhealthy",
                Sources.HAMI_CORDON,
                HamiRequests.list(node, CORDON).contains(id) ? "cordoned by " + CORDON : "");
        return new DeviceReport(
                new Device(
                        id,
                        vendor.resources().count(),
                        true,
                        attributes,
                        capacity,
                        unserved,
                        slices,
                        links.getOrDefault(id, Map.of()),
                        null),
                signals);
    }

    /** JSON leaves zero values out. */
    private static long number(Map<String, String> card, String field, long lowest) throws Unreadable {
        String value = card.getOrDefault(field, "0");
        if (!NUMBER.matcher(value).matches() || Long.parseLong(value) < lowest) {
            throw new Unreadable("card " + card.get("id") + " has " + field + " " + Unreadable.quote(value)
                    + ", which is no valid number");
        }
        return Long.parseLong(value);
    }

    /** Takes the spellings of Go's {@code strconv.ParseBool}. JSON leaves false out. */
    private static boolean isHealthy(Map<String, String> card) throws Unreadable {
        String value = card.getOrDefault("health", "false");
        return switch (value.toLowerCase(Locale.ROOT)) {
            case "true", "t", "1" -> true;
            case "false", "f", "0" -> false;
            default ->
                throw new Unreadable(
                        "card " + card.get("id") + " has health " + Unreadable.quote(value) + ", not true or false");
        };
    }
}
