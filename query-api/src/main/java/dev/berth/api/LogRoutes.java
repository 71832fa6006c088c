package dev.berth.api;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.archive.Archive;
import dev.berth.ledger.archive.Export;
import dev.berth.ledger.archive.StateDigest;
import dev.berth.ledger.client.FollowedCluster;
import dev.berth.ledger.client.Follower;
import dev.berth.ledger.client.LedgerClient;
import dev.berth.ledger.wire.Sha256;
import io.javalin.http.Context;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.avro.specific.SpecificRecord;

/** The event log itself, and the heads of its chains. */
final class LogRoutes {
    /** {@code state} is a digest of the cluster's live state at that head. */
    public record HeadItem(String cluster, long sequence, String hash, String state) {}

    private LogRoutes() {}

    static Page<HeadItem> heads(Follower follower, Map<String, List<String>> parameters) {
        ListRequest request = new ListRequest(parameters);
        List<String> names =
                follower.read(clusters -> clusters.tailMap(request.after().cluster(), false).values().stream()
                        .filter(cluster -> cluster.sequence() > 0)
                        .map(FollowedCluster::name)
                        .toList());
        return request.page(names.stream()
                .map(name ->
                        new ListRequest.Match<>(new ListRequest.Position(name, "", ""), () -> head(follower, name))));
    }

    /** {@code after} is a list of {@code cluster/sequence}, one on each line, as a name may have any other character. */
    static void export(LedgerClient ledger, Context http) throws IOException {
        String given = requireNonNullElse(new ListRequest(http.queryParamMap(), "after").get("after"), "");
        Map<String, Long> after = new HashMap<>();
        for (String head : given.isEmpty() ? new String[0] : given.split("\n", -1)) {
            if (!head.matches(".+/\\d{1,18}")) {
                throw Problem.badRequest("after: must be CLUSTER/SEQUENCE, or several on a line each");
            }
            int slash = head.lastIndexOf('/');
            after.put(head.substring(0, slash), Long.parseLong(head.substring(slash + 1)));
        }
        http.disableCompression();
        http.contentType("application/avro");
        Archive.write(
                http.outputStream(),
                each -> Export.entries(ledger.log(), ledger.codecs().events(), after, each));
    }

    /** The digest is taken outside the follower's lock. */
    private static HeadItem head(Follower follower, String name) {
        return follower.<Supplier<HeadItem>>read(clusters -> {
                    FollowedCluster cluster = requireNonNull(clusters.get(name));
                    long sequence = cluster.sequence();
                    String hash = Sha256.hex(cluster.hash());
                    List<SpecificRecord> rows = cluster.state().rows();
                    return () -> new HeadItem(name, sequence, hash, StateDigest.of(rows));
                })
                .get();
    }
}
