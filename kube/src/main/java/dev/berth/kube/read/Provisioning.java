package dev.berth.kube.read;

import dev.berth.core.Selections;
import dev.berth.kube.Catalog;
import dev.berth.kube.Quantities;
import dev.berth.schemas.Comparison;
import dev.berth.schemas.Rule;
import dev.berth.schemas.Selection;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.storage.CSIDriver;
import io.fabric8.kubernetes.api.model.storage.CSIStorageCapacity;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Where a storage class can make a new volume. */
final class Provisioning {
    private Provisioning() {}

    static Selection nodes(Catalog catalog, StorageClass storageClass, long bytes) {
        if (storageClass.getProvisioner().equals("kubernetes.io/no-provisioner")) {
            return Selections.NONE;
        }
        Selection allowed = storageClass.getAllowedTopologies().isEmpty()
                ? Selections.ALL
                : new Selection(storageClass.getAllowedTopologies().stream()
                        .map(term -> term.getMatchLabelExpressions().stream()
                                .map(each -> new Rule(each.getKey(), Comparison.IN, each.getValues()))
                                .toList())
                        .filter(rules -> !rules.isEmpty())
                        .toList());
        CSIDriver driver = catalog.get(CSIDriver.class, storageClass.getProvisioner());
        boolean tracksCapacity =
                driver != null && Boolean.TRUE.equals(driver.getSpec().getStorageCapacity());
        return tracksCapacity ? Selections.both(allowed, withRoom(catalog, storageClass, bytes)) : allowed;
    }

    /** Local storage has a capacity for each node, so terms that differ only in one label's value are merged. */
    private static Selection withRoom(Catalog catalog, StorageClass storageClass, long bytes) {
        Map<String, Set<String>> valuesByKey = new TreeMap<>();
        Set<List<Rule>> terms = new TreeSet<>(Comparator.comparing(Object::toString));
        for (CSIStorageCapacity capacity : catalog.list(CSIStorageCapacity.class)) {
            Quantity largest =
                    capacity.getMaximumVolumeSize() != null ? capacity.getMaximumVolumeSize() : capacity.getCapacity();
            if (!storageClass.getMetadata().getName().equals(capacity.getStorageClassName())
                    || largest == null
                    || Quantities.amount("storage", largest) < bytes) {
                continue;
            }
            for (List<Rule> term : Selectors.of(capacity.getNodeTopology()).getTerms()) {
                if (term.size() == 1 && term.get(0).getComparison() == Comparison.IN) {
                    valuesByKey
                            .computeIfAbsent(term.get(0).getKey(), key -> new TreeSet<>())
                            .addAll(term.get(0).getValues());
                } else {
                    terms.add(term);
                }
            }
        }
        valuesByKey.forEach((key, values) -> terms.add(List.of(new Rule(key, Comparison.IN, List.copyOf(values)))));
        return new Selection(List.copyOf(terms));
    }
}
