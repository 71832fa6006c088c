package dev.berth.ingest;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Limits;
import dev.berth.core.Selections;
import dev.berth.core.state.Fixtures;
import dev.berth.kube.Catalog;
import dev.berth.kube.Unreadable;
import dev.berth.kube.UntypedKind;
import dev.berth.kube.dra.PoolReader;
import dev.berth.kube.dra.TaintRules;
import dev.berth.ledger.wire.Avro;
import dev.berth.schemas.ObservePool;
import dev.berth.schemas.PoolFacts;
import dev.berth.schemas.PooledDevice;
import dev.berth.schemas.RemoveFixture;
import dev.berth.schemas.Selection;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the ledger of drivers' pools. Slices change seldom, so it sends a changed pool whole and remembers little. */
final class PoolObserver {
    private static final Logger LOG = LoggerFactory.getLogger(PoolObserver.class);

    private final Catalog catalog;
    private final Consumer<String> warn;

    /** Each pool that the ledger has been told of, with its problem or an empty one. */
    private final Map<String, String> problems = new HashMap<>();

    private TaintRules rules = TaintRules.NONE;

    PoolObserver(Catalog catalog, Consumer<String> warn) {
        this.warn = warn;
        this.catalog = catalog;
    }

    void read(Changes.Taken changed, List<SpecificRecord> commands) {
        Set<String> names = changed.pools();
        TaintRules now = changed.others() || changed.kinds().contains(UntypedKind.DEVICE_TAINT_RULE)
                ? TaintRules.of(catalog)
                : rules;
        if (!now.equals(rules)) {
            rules = now;
            names.addAll(problems.keySet());
        }
        for (String name : names) {
            List<ResourceSlice> slices = catalog.slicesOf(name);
            if (!slices.isEmpty()) {
                say(name, slices, commands);
            } else if (problems.remove(name) != null) {
                commands.add(new RemoveFixture(Fixtures.poolKey(name)));
            }
        }
    }

    /** Returns the pools' keys as fixtures. */
    List<String> listAll(List<SpecificRecord> commands) {
        rules = TaintRules.of(catalog);
        Map<String, List<ResourceSlice>> pools =
                catalog.list(ResourceSlice.class).stream().collect(Collectors.groupingBy(PoolReader::nameOf));
        problems.keySet().retainAll(pools.keySet());
        pools.forEach((name, slices) -> say(name, slices, commands));
        return pools.keySet().stream().map(Fixtures::poolKey).toList();
    }

    private void say(String name, List<ResourceSlice> slices, List<SpecificRecord> commands) {
        PoolReader.Reading reading = read(new PoolReader(slices));
        PoolFacts whole = reading.pool();
        String problem = requireNonNullElse(whole.getProblem(), "");
        if (!problem.equals(problems.put(name, problem)) && !problem.isEmpty()) {
            warn.accept("Pool " + name + ": " + problem
                    + ". None of its devices is granted, and claims keep those that they have");
        }
        // A large pool takes several records, and is incomplete from the first to the last.
        PoolFacts partial = new PoolFacts(name, whole.getReach(), false, null, whole.getCounters());
        List<List<Object>> runs = Avro.split(reading.devices(), Limits.OBJECT_BYTES);
        String after = "";
        for (List<Object> run : runs.subList(0, Math.max(0, runs.size() - 1))) {
            String through =
                    devices(run).get(run.size() - 1).getReport().getDevice().getId();
            commands.add(new ObservePool(partial, after, through, devices(run)));
            after = through;
        }
        commands.add(
                new ObservePool(whole, after, null, runs.isEmpty() ? List.of() : devices(runs.get(runs.size() - 1))));
    }

    /** One bad pool costs one pool, whatever is bad about it. */
    private PoolReader.Reading read(PoolReader reader) {
        try {
            PoolReader.Reading whole = reader.read(rules);
            boolean fits = Stream.concat(Stream.of(whole.pool()), whole.devices().stream())
                    .allMatch(part -> Avro.sizeOf(part) <= Limits.OBJECT_BYTES);
            return fits ? whole : closed(reader, Observer.TOO_LARGE);
        } catch (Unreadable e) {
            return closed(reader, requireNonNull(e.getMessage()));
        } catch (RuntimeException e) {
            LOG.debug("A pool could not be read", e);
            return reader.closed("Berth failed to read it (" + e.getClass().getSimpleName() + ")", Selections.ALL);
        }
    }

    private static PoolReader.Reading closed(PoolReader reader, String problem) {
        Selection reach = reader.reach();
        return reader.closed(problem, Avro.sizeOf(reach) <= Limits.OBJECT_BYTES ? reach : Selections.ALL);
    }

    private static List<PooledDevice> devices(List<Object> run) {
        return run.stream().map(PooledDevice.class::cast).toList();
    }
}
