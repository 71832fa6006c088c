package dev.berth.kube.read;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Capacities;
import dev.berth.core.state.Fixtures;
import dev.berth.kube.Catalog;
import dev.berth.kube.Quantities;
import dev.berth.kube.dra.ClaimReader;
import dev.berth.kube.hami.HamiSettings;
import dev.berth.kube.hami.Vendor;
import dev.berth.schemas.BudgetFacts;
import dev.berth.schemas.DeviceClassFacts;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.NamespaceFacts;
import dev.berth.schemas.QuotaFacts;
import dev.berth.schemas.QuotaLimit;
import dev.berth.schemas.VolumeOffer;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceClass;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Reads the namespaces, the quotas on shares, the volumes on offer, the device classes and the disruption budgets. */
public record FixtureReader(HamiSettings hami, Catalog catalog) {
    public List<Fixture> all() {
        List<Fixture> fixtures = new ArrayList<>();
        for (Namespace namespace : catalog.list(Namespace.class)) {
            String name = namespace.getMetadata().getName();
            fixtures.add(new Fixture(
                    Fixtures.namespaceKey(name),
                    new NamespaceFacts(name, namespace.getMetadata().getLabels())));
        }
        for (ResourceQuota quota : catalog.list(ResourceQuota.class)) {
            ObjectMeta metadata = quota.getMetadata();
            List<QuotaLimit> limits = limits(Quantities.amounts(
                    quota.getSpec() == null ? null : quota.getSpec().getHard()));
            if (!limits.isEmpty()) {
                QuotaFacts facts = new QuotaFacts(metadata.getNamespace(), metadata.getName(), limits);
                fixtures.add(new Fixture(Fixtures.quotaKey(metadata.getNamespace(), metadata.getName()), facts));
            }
        }
        for (PersistentVolume volume : catalog.list(PersistentVolume.class)) {
            VolumeOffer offer = Volumes.offer(catalog, volume);
            if (offer != null) {
                fixtures.add(new Fixture(Fixtures.volumeKey(offer.getName()), offer));
            }
        }
        for (DeviceClass deviceClass : catalog.list(DeviceClass.class)) {
            String name = deviceClass.getMetadata().getName();
            fixtures.add(new Fixture(
                    Fixtures.classKey(name),
                    new DeviceClassFacts(
                            name, ClaimReader.expressions(deviceClass.getSpec().getSelectors()))));
        }
        return fixtures;
    }

    /** Like kube-scheduler, it takes a budget's status as it is. */
    public List<Fixture> budgets() {
        return catalog.list(PodDisruptionBudget.class).stream()
                .map(budget -> {
                    ObjectMeta metadata = budget.getMetadata();
                    int allowed = budget.getStatus() == null
                            ? 0
                            : requireNonNullElse(budget.getStatus().getDisruptionsAllowed(), 0);
                    return new Fixture(
                            Fixtures.budgetKey(metadata.getNamespace(), metadata.getName()),
                            new BudgetFacts(
                                    metadata.getNamespace(),
                                    Selectors.of(
                                            budget.getSpec() == null
                                                    ? null
                                                    : budget.getSpec().getSelector()),
                                    allowed));
                })
                .toList();
    }

    /** The API server enforces no {@code limits.} key of an extended resource. Like HAMi, Berth ignores a quota's scopes. */
    private List<QuotaLimit> limits(Map<String, Long> hard) {
        List<QuotaLimit> limits = new ArrayList<>();
        for (Vendor vendor : hami.vendors()) {
            addLimit(
                    limits,
                    hard,
                    vendor,
                    vendor.resources().memory(),
                    Capacities.MEMORY_MIB,
                    vendor.defaults().memoryFactor());
            addLimit(limits, hard, vendor, vendor.resources().cores(), Capacities.CORES, 1);
        }
        return limits;
    }

    private static void addLimit(
            List<QuotaLimit> limits,
            Map<String, Long> hard,
            Vendor vendor,
            String resource,
            String capacity,
            long factor) {
        Long amount = hard.get("limits." + resource);
        if (amount != null) {
            limits.add(new QuotaLimit(
                    vendor.resources().count(),
                    capacity,
                    Math.min(amount, Quantities.MAX / factor) * factor,
                    resource));
        }
    }
}
