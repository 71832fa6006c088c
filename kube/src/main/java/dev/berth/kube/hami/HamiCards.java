package dev.berth.kube.hami;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Attributes;
import dev.berth.core.Capacities;
import dev.berth.core.Limits;
import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceReport;
import io.fabric8.kubernetes.api.model.Node;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import tools.jackson.core.JacksonException;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads the cards that HAMi's device plugin registers: as JSON from 2.8 on, and before that as a delimited list. */
public final class HamiCards {
    public static final String REGISTER = "hami.io/node-nvidia-register";

    private static final String HANDSHAKE = "hami.io/node-handshake";
    private static final String CORDON = "hami.io/device-cordon";
    private static final String DEFAULT_MODE = "hami-core";

    /** The delimited form's fields, in order, by their JSON names. The last two are optional. */
    private static final List<String> FIELDS =
            List.of("id", "count", "devmem", "devcore", "type", "numa", "health", "index", "mode");

    /** Decisions list ids between commas, colons and semicolons. */
    static final Pattern ID = Pattern.compile("[\\p{Graph}&&[^,:;]]{1,128}");

    private static final Pattern NUMBER = Pattern.compile("-?\\d{1,9}");
    private static final JsonMapper JSON = new JsonMapper();

    private HamiCards() {}

    /** Whether HAMi's plugin runs here, or did. */
    public static boolean describes(Node node) {
        return Pods.annotation(node, REGISTER) != null || Pods.annotation(node, HANDSHAKE) != null;
    }

    public static List<DeviceReport> read(Node node) throws Unreadable {
        String text = Pods.annotation(node, REGISTER);
        if (text == null) {
            throw new Unreadable(REGISTER + " is missing, though " + HANDSHAKE + " marks the node as HAMi's");
        }
        Set<String> cordoned = Arrays.stream(
                        requireNonNullElse(Pods.annotation(node, CORDON), "").split(","))
                .map(String::strip)
                .collect(Collectors.toSet());
        try {
            List<Map<String, String>> cards = text.strip().startsWith("[") ? fromJson(text) : fromDelimited(text);
            if (cards.isEmpty() || cards.size() > Limits.DEVICES_PER_NODE) {
                throw new Unreadable(
                        "it lists " + cards.size() + " cards, where 1 to " + Limits.DEVICES_PER_NODE + " are allowed");
            }
            Map<String, DeviceReport> reports = new TreeMap<>();
            for (Map<String, String> card : cards) {
                DeviceReport report = report(card, cordoned);
                if (reports.put(report.getDevice().getId(), report) != null) {
                    throw new Unreadable(
                            "it lists the card " + report.getDevice().getId() + " twice");
                }
            }
            return List.copyOf(reports.values());
        } catch (Unreadable e) {
            throw new Unreadable(REGISTER + " is malformed: " + e.getMessage());
        }
    }

    private static List<Map<String, String>> fromJson(String text) throws Unreadable {
        List<Map<String, String>> cards = new ArrayList<>();
        try {
            for (JsonNode entry : JSON.readTree(text)) {
                Map<String, String> card = new HashMap<>();
                for (String field : FIELDS) {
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

    private static DeviceReport report(Map<String, String> card, Set<String> cordoned) throws Unreadable {
        String id = card.getOrDefault("id", "");
        if (!ID.matcher(id).matches()) {
            throw new Unreadable(Unreadable.quote(id) + " cannot be a card's id");
        }
        String mode = card.getOrDefault("mode", "").isEmpty() ? DEFAULT_MODE : card.getOrDefault("mode", "");
        Map<String, String> attributes = Map.of(
                Attributes.MODEL, card.getOrDefault("type", ""),
                Attributes.INDEX, Long.toString(number(card, "index", 0)),
                Attributes.NUMA, Long.toString(number(card, "numa", -1)),
                Attributes.MODE, mode);
        Map<String, Long> capacity = Map.of(
                Capacities.SLOTS, number(card, "count", 0),
                Capacities.MEMORY_MIB, number(card, "devmem", 0),
                Capacities.CORES, number(card, "devcore", 0));
        String unserved = mode.equals(DEFAULT_MODE) || mode.equals("mps") ? null : "mode " + Unreadable.quote(mode);
        Map<String, String> signals = Map.of(
                "hami", isHealthy(card) ? "" : "the device plugin reports the card unhealthy",
                "hami-cordon", cordoned.contains(id) ? "cordoned by " + CORDON : "");
        return new DeviceReport(new Device(id, HamiRequests.GPU, true, attributes, capacity, unserved), signals);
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
