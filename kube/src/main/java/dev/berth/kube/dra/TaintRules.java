package dev.berth.kube.dra;

import dev.berth.core.select.CelSelector;
import dev.berth.core.state.Pools;
import dev.berth.kube.Catalog;
import dev.berth.kube.Untyped;
import dev.berth.kube.UntypedKind;
import dev.berth.schemas.Device;
import dev.berth.schemas.NodeTaint;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceClass;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** The taints that DeviceTaintRules put on devices. No slice shows them, so a scheduler must add them itself. */
public record TaintRules(List<TaintRule> rules) {
    public static final TaintRules NONE = new TaintRules(List.of());

    /** An empty driver, pool or device is any. */
    record TaintRule(String driver, String pool, String device, List<String> selectors, NodeTaint taint) {
        boolean applies(Device candidate) {
            String id = candidate.getId();
            return (driver.isEmpty() || driver.equals(candidate.getResource()))
                    && (pool.isEmpty() || Pools.poolOf(id).equals(candidate.getResource() + "/" + pool))
                    && (device.isEmpty() || id.endsWith("/" + device))
                    && selectors.stream()
                            .allMatch(selector ->
                                    CelSelector.of(selector).test(candidate).matches());
        }
    }

    public static TaintRules of(Catalog catalog) {
        return new TaintRules(catalog.list(UntypedKind.DEVICE_TAINT_RULE).stream()
                .sorted(Comparator.comparing(rule -> rule.getMetadata().getName()))
                .flatMap(rule -> read(Untyped.of(rule).path("spec"), catalog).stream())
                .toList());
    }

    Stream<NodeTaint> on(Device device) {
        return rules.stream().filter(rule -> rule.applies(device)).map(TaintRule::taint);
    }

    /** Up to 1.34 a rule can also select by class and in CEL. One without a selector, or its class, selects nothing. */
    private static Optional<TaintRule> read(JsonNode spec, Catalog catalog) {
        JsonNode selector = spec.path("deviceSelector");
        String className = selector.path("deviceClassName").asString("");
        DeviceClass deviceClass = catalog.get(DeviceClass.class, className);
        if (!selector.isObject() || (deviceClass == null && !className.isEmpty())) {
            return Optional.empty();
        }
        List<String> expressions = new ArrayList<>(
                deviceClass == null
                        ? List.of()
                        : ClaimReader.expressions(deviceClass.getSpec().getSelectors()));
        selector.path("selectors")
                .forEach(each -> expressions.add(each.at("/cel/expression").asString("")));
        JsonNode taint = spec.path("taint");
        return Optional.of(new TaintRule(
                selector.path("driver").asString(""),
                selector.path("pool").asString(""),
                selector.path("device").asString(""),
                expressions,
                new NodeTaint(
                        taint.path("key").asString(""),
                        taint.path("value").asString(""),
                        taint.path("effect").asString(""))));
    }
}
