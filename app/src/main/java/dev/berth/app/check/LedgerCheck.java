package dev.berth.app.check;

import dev.berth.api.AllocationItem;
import dev.berth.api.DeviceItem;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A running Berth's ledger agrees with the cluster. */
public final class LedgerCheck {
    private static final String LEDGER = "ledger";
    private static final String FIX =
            "Read Berth's log. If it shows no outage, compare the --hami-config of both commands; a pod's edited annotation also differs for good.";

    private final JsonMapper json = new JsonMapper();
    private final Api api;
    private final String clusterUid;

    /** Reads a whole list of the HTTP API. */
    public interface Api {
        JsonNode list(String name, Map<String, @Nullable String> filters);
    }

    public LedgerCheck(Api api, String clusterUid) {
        this.api = api;
        this.clusterUid = clusterUid;
    }

    List<Result> against(Survey survey) {
        JsonNode cluster = items("clusters", Map.of())
                .filter(each -> each.path("uid").asString("").equals(clusterUid))
                .max(Comparator.comparing(each -> each.path("lastSeen").asString("")))
                .orElse(null);
        if (cluster == null) {
            return List.of(Result.fail(
                    LEDGER,
                    "",
                    "the ledger has no record of this cluster",
                    "Give the --server of the Berth that runs on this --kubeconfig's cluster."));
        }
        String name = cluster.path("name").asString();
        if (!cluster.path("reconciled").asBoolean()) {
            return List.of(Result.fail(
                    LEDGER, name, "the ledger has lost sight of the cluster", "Berth's /readyz and its log say why."));
        }
        Map<String, @Nullable String> filter = Map.of("cluster", name);
        List<Result> results = new ArrayList<>();
        compare(
                items("devices", filter),
                survey.devices().map(device -> DeviceItem.of(name, survey.state(), device)),
                device -> ("device " + device.path("id").asString() + " "
                                + device.path("node").asString(""))
                        .strip(),
                device -> device.path("memoryMiB").asLong() + " MiB",
                results);
        // A reservation is in the ledger alone until it has been carried out.
        compare(
                items("allocations", filter).filter(item -> item.path("bound").asBoolean()),
                survey.holders().map(holder -> AllocationItem.of(name, holder)),
                item -> item.path("namespace").asString() + "/"
                        + item.path("pod").asString(item.at("/claims/0").asString("")) + " "
                        + item.path("uid").asString(),
                LedgerCheck::holding,
                results);
        return Result.orPass(results, LEDGER, "the ledger of " + name + " agrees with the cluster");
    }

    private Stream<JsonNode> items(String list, Map<String, @Nullable String> filters) {
        return api.list(list, filters).path("items").valueStream();
    }

    private void compare(
            Stream<JsonNode> recorded,
            Stream<?> live,
            Function<JsonNode, String> key,
            Function<JsonNode, String> value,
            List<Result> results) {
        Map<String, String> ledger = recorded.collect(Collectors.toMap(key, value, (first, second) -> first));
        Map<String, String> cluster =
                live.<JsonNode>map(json::valueToTree).collect(Collectors.toMap(key, value, (first, second) -> first));
        Stream.concat(ledger.keySet().stream(), cluster.keySet().stream())
                .distinct()
                .sorted()
                .filter(subject -> !Objects.equals(ledger.get(subject), cluster.get(subject)))
                .forEach(subject -> results.add(Result.fail(
                        LEDGER,
                        subject,
                        "the cluster has " + cluster.getOrDefault(subject, "nothing") + ", and the ledger "
                                + ledger.getOrDefault(subject, "nothing"),
                        FIX)));
    }

    /** Which units of a count a pod has is the ledger's own choice. */
    private static String holding(JsonNode item) {
        String devices = !item.path("identified").asBoolean()
                ? "counted or unknown cards"
                : item.path("devices")
                        .valueStream()
                        .map(share -> share.path("id").asString() + " ("
                                + share.path("memoryMiB").asLong() + " MiB, "
                                + share.path("cores").asLong() + " cores)")
                        .sorted()
                        .collect(Collectors.joining(", "));
        return devices + " on " + item.path("node").asString("no one node");
    }
}
