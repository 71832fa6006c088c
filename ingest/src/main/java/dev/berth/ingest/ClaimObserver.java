package dev.berth.ingest;

import dev.berth.kube.Catalog;
import dev.berth.kube.Pods;
import dev.berth.kube.dra.ClaimReader;
import dev.berth.kube.read.Observation;
import dev.berth.schemas.ObserveClaim;
import dev.berth.schemas.RemoveClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** Tells the ledger of resource claims, whoever allocates them. */
final class ClaimObserver {
    private final Catalog catalog;
    private final Consumer<String> warn;
    private Map<String, Observation> sent = new HashMap<>();

    ClaimObserver(Catalog catalog, Consumer<String> warn) {
        this.warn = warn;
        this.catalog = catalog;
    }

    /** Adds the commands, and returns how many of them only confirm the binder's writes. */
    int read(Set<String> names, List<SpecificRecord> commands) {
        int foreseen = 0;
        for (String name : names) {
            ResourceClaim claim = catalog.get(ResourceClaim.class, name);
            Observation last = sent.get(name);
            Observation now = claim == null ? null : read(claim, last);
            if (now == null && sent.remove(name) != null) {
                commands.add(new RemoveClaim(name));
            } else if (now != null && !now.equals(last)) {
                sent.put(name, Observer.say(warn, "ResourceClaim " + name, now, last, commands));
                foreseen +=
                        last != null && isBinders((ObserveClaim) last.command(), (ObserveClaim) now.command()) ? 1 : 0;
            }
        }
        return foreseen;
    }

    /** Returns the names, sorted. */
    List<String> listAll(List<SpecificRecord> commands) {
        Map<String, Observation> all = new HashMap<>();
        for (ResourceClaim claim : catalog.list(ResourceClaim.class)) {
            String name = Pods.key(claim);
            all.put(name, Observer.say(warn, "ResourceClaim " + name, read(claim, null), sent.get(name), commands));
        }
        sent = all;
        return all.keySet().stream().sorted().toList();
    }

    private static boolean isBinders(ObserveClaim before, ObserveClaim after) {
        return before.getAllocation() == null
                && after.getMarked() > 0
                && before.getClaim().equals(after.getClaim());
    }

    private static Observation read(ResourceClaim claim, @Nullable Observation last) {
        return Observer.wholeOrReduced(
                () -> ClaimReader.read(claim), problem -> ClaimReader.reduced(claim, problem), last);
    }
}
