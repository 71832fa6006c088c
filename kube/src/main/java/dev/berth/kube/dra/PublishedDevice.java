package dev.berth.kube.dra;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Attributes;
import dev.berth.core.Capacities;
import dev.berth.core.place.Shares;
import dev.berth.core.select.DeviceView;
import dev.berth.kube.Quantities;
import dev.berth.schemas.Device;
import dev.berth.schemas.NodeTaint;
import dev.berth.schemas.Pooled;
import dev.berth.schemas.RequestPolicy;
import dev.berth.schemas.Selection;
import dev.berth.schemas.SemanticVersion;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.resource.v1.CapacityRequestPolicy;
import io.fabric8.kubernetes.api.model.resource.v1.CapacityRequestPolicyRange;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceAttribute;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSliceSpec;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one device of a slice. */
final class PublishedDevice {
    private static final Pattern MIG_PROFILE = Pattern.compile("(?:\\dc\\.)?(\\d)g\\..*");
    private static final int MIG_UNITS_PER_CARD = 7;

    private PublishedDevice() {}

    /** {@code draws} is null if its counters are missing. */
    static Device read(
            String id,
            io.fabric8.kubernetes.api.model.resource.v1.Device published,
            ResourceSliceSpec slice,
            @Nullable Selection reach,
            @Nullable Map<String, Long> draws,
            TaintRules rules) {
        String driver = slice.getDriver();
        Map<String, Object> attributes = new HashMap<>();
        published
                .getAttributes()
                .forEach((name, attribute) -> valueOf(attribute).ifPresent(value -> attributes.put(name, value)));
        Function<String, String> text =
                name -> DeviceView.lookUp(attributes, driver, driver + "/" + name) instanceof String value ? value : "";
        Map<String, Long> quantities = new HashMap<>();
        Map<String, RequestPolicy> policies = new HashMap<>();
        published.getCapacity().forEach((name, capacity) -> {
            quantities.put(name, Quantities.thousandths(capacity.getValue()));
            Optional.ofNullable(capacity.getRequestPolicy()).ifPresent(policy -> policies.put(name, policy(policy)));
        });
        // Nothing in the API says that a device is a GPU. Every GPU driver that we know of says so in its name.
        boolean gpu = driver.contains("gpu");
        boolean shareable = Boolean.TRUE.equals(published.getAllowMultipleAllocations());
        String uuid = gpu ? text.apply("uuid") : "";
        String card = gpu && !text.apply("parentUUID").isEmpty() ? text.apply("parentUUID") : uuid;
        Map<String, Long> capacity = new HashMap<>(shareable ? Map.of() : Map.of(Capacities.SLOTS, 1L));
        if (gpu) {
            Matcher mig = MIG_PROFILE.matcher(text.apply("profile"));
            capacity.put(Capacities.MEMORY_MIB, Shares.memoryMiB(quantities));
            capacity.put(
                    Capacities.CORES,
                    mig.matches()
                            ? Math.max(1, Capacities.CORES_PER_CARD * Long.parseLong(mig.group(1)) / MIG_UNITS_PER_CARD)
                            : Capacities.CORES_PER_CARD);
        }
        String model = Stream.of("productName", "model", "profile")
                .map(text)
                .filter(part -> !part.isEmpty())
                .collect(Collectors.joining(" "));
        List<NodeTaint> taints = new ArrayList<>();
        Pooled pooled = new Pooled(
                reach,
                card,
                attributes,
                quantities,
                shareable,
                policies,
                requireNonNullElse(draws, Map.of()),
                taints,
                Boolean.TRUE.equals(published.getBindsToNode()),
                published.getBindingConditions(),
                published.getBindingFailureConditions());
        Device device = new Device(
                id,
                driver,
                true,
                Map.of(Attributes.MODEL, model, Attributes.UUID, uuid),
                capacity,
                draws == null ? "a counter set that its pool lacks" : unserved(published, slice, quantities),
                List.of(),
                Map.of(),
                pooled);
        Stream.concat(
                        published.getTaints().stream()
                                .map(taint -> new NodeTaint(
                                        taint.getKey(), requireNonNullElse(taint.getValue(), ""), taint.getEffect())),
                        rules.on(device))
                .filter(taint -> Set.of("NoSchedule", "NoExecute").contains(taint.getEffect()))
                .distinct()
                .forEach(taints::add);
        return device;
    }

    private static @Nullable String unserved(
            io.fabric8.kubernetes.api.model.resource.v1.Device device,
            ResourceSliceSpec slice,
            Map<String, Long> quantities) {
        if (quantities.values().stream().anyMatch(amount -> amount > Quantities.THOUSANDTHS_MAX)) {
            return "a capacity over 256Ti";
        } else if (!device.getNodeAllocatableResources().isEmpty()) {
            return "nodeAllocatableResources";
        } else if (device.getConsumesCounters().stream()
                .anyMatch(each -> !each.getCompatibilityGroups().isEmpty())) {
            return "compatibilityGroups";
        } else if (!slice.getSkipNodeOperations().isEmpty()) {
            return "skipNodeOperations";
        }
        return device.getAdditionalProperties().keySet().stream().findFirst().orElse(null);
    }

    /** A list is left out, so a selector that reads it fails. */
    private static Optional<Object> valueOf(DeviceAttribute attribute) {
        return Stream.<Object>of(attribute.getString(), attribute.getInt(), attribute.getBool())
                .filter(Objects::nonNull)
                .findFirst()
                .or(() -> Optional.ofNullable(attribute.getVersion()).map(SemanticVersion::new));
    }

    private static RequestPolicy policy(CapacityRequestPolicy policy) {
        CapacityRequestPolicyRange range = requireNonNullElse(policy.getValidRange(), new CapacityRequestPolicyRange());
        return new RequestPolicy(
                amount(policy.getDefault()),
                policy.getValidValues().stream()
                        .map(Quantities::thousandths)
                        .sorted()
                        .toList(),
                requireNonNullElse(amount(range.getMin()), 0L),
                amount(range.getMax()),
                amount(range.getStep()));
    }

    private static @Nullable Long amount(@Nullable Quantity quantity) {
        return quantity == null ? null : Quantities.thousandths(quantity);
    }
}
