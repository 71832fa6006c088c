package dev.berth.ingest;

import dev.berth.kube.Catalog;
import dev.berth.kube.Remit;
import dev.berth.kube.UntypedKind;
import dev.berth.kube.gang.Diktyo;
import dev.berth.kube.read.FixtureReader;
import dev.berth.schemas.Fixture;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.avro.specific.SpecificRecord;

/** Tells the ledger of the fixtures that are read whole, each kind when its objects change. */
final class FixtureObserver {
    private record Source(Predicate<Changes.Taken> isStale, Supplier<List<Fixture>> reader, FixtureDiff told) {}

    private final List<Source> sources;

    FixtureObserver(Catalog catalog, Remit remit, Consumer<String> warn) {
        FixtureReader reader = new FixtureReader(remit.hami(), catalog);
        sources = List.of(
                new Source(Changes.Taken::others, reader::all, new FixtureDiff(warn)),
                new Source(
                        changed -> changed.kinds().contains(PodDisruptionBudget.class),
                        reader::budgets,
                        new FixtureDiff(warn)),
                new Source(
                        changed -> changed.kinds().contains(UntypedKind.APP_GROUP),
                        () -> Diktyo.appGroups(catalog),
                        new FixtureDiff(warn)),
                new Source(
                        changed -> changed.kinds().contains(UntypedKind.NETWORK_TOPOLOGY),
                        () -> Diktyo.costs(catalog, remit.policies().networkCosts()),
                        new FixtureDiff(warn)));
    }

    void read(Changes.Taken changed, List<SpecificRecord> commands) {
        sources.stream()
                .filter(source -> source.isStale().test(changed))
                .forEach(source -> source.told().replace(source.reader().get(), commands));
    }

    /** Returns their keys. */
    List<String> listAll(List<SpecificRecord> commands) {
        for (Source source : sources) {
            source.told().forget();
            source.told().replace(source.reader().get(), commands);
        }
        return sources.stream().flatMap(source -> source.told().keys()).toList();
    }
}
