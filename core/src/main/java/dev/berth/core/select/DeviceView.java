package dev.berth.core.select;

import static java.util.Objects.requireNonNull;

import dev.berth.schemas.Device;
import dev.berth.schemas.Pooled;
import dev.berth.schemas.SemanticVersion;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A pooled device as a selector sees it. */
public final class DeviceView {
    static final String DRIVER = "driver";
    static final String SHAREABLE = "allowMultipleAllocations";
    static final String ATTRIBUTES = "attributes";
    static final String CAPACITY = "capacity";

    /** Every domain is there. One that the device says nothing of is empty. */
    static final class Domains extends HashMap<String, Map<String, Object>> {
        private static final long serialVersionUID = 1;

        @Override
        public Map<String, Object> get(Object domain) {
            return getOrDefault(domain, Map.of());
        }
    }

    private DeviceView() {}

    /** Takes {@code domain/name}. A driver may leave its own domain out. */
    public static <V> @Nullable V lookUp(Map<String, V> values, String driver, String qualified) {
        V value = values.get(qualified);
        boolean own = value == null && qualified.startsWith(driver) && qualified.indexOf('/') == driver.length();
        return own ? values.get(qualified.substring(driver.length() + 1)) : value;
    }

    static Map<String, Object> of(Device device) {
        Pooled pooled = requireNonNull(device.getPooled());
        String driver = device.getResource();
        return Map.of(
                DRIVER, driver,
                SHAREABLE, pooled.getShareable(),
                ATTRIBUTES,
                        byDomain(
                                pooled.getAttributes(),
                                driver,
                                value -> value instanceof SemanticVersion version
                                        ? CelSemver.parse(version.getText())
                                        : value),
                CAPACITY,
                        byDomain(
                                pooled.getQuantities(),
                                driver,
                                thousandths -> new CelQuantity(BigDecimal.valueOf(thousandths, 3))));
    }

    private static <V> Domains byDomain(Map<String, V> values, String driver, Function<V, Object> convert) {
        Domains domains = new Domains();
        values.forEach((name, value) -> {
            int slash = name.indexOf('/');
            domains.computeIfAbsent(slash < 0 ? driver : name.substring(0, slash), domain -> new HashMap<>())
                    .put(name.substring(slash + 1), convert.apply(value));
        });
        return domains;
    }
}
