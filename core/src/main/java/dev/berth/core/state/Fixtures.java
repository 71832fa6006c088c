package dev.berth.core.state;

import dev.berth.schemas.DeviceClassFacts;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.NamespaceFacts;
import dev.berth.schemas.QuotaFacts;
import dev.berth.schemas.VolumeOffer;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The cluster's namespaces, quotas, volume offers, device classes and pools. Callers only read what they are given. */
public final class Fixtures {
    private static final String NAMESPACE = "namespace/";
    private static final String QUOTA = "quota/";
    private static final String VOLUME = "volume/";

    private static final String CLASS = "class/";
    private static final String POOL = "pool/";

    private final NavigableMap<String, Fixture> byKey = new TreeMap<>();
    private @Nullable List<VolumeOffer> offers;

    Fixtures() {}

    public static String namespaceKey(String name) {
        return NAMESPACE + name;
    }

    public static String quotaKey(String namespace, String name) {
        return QUOTA + namespace + "/" + name;
    }

    public static String volumeKey(String name) {
        return VOLUME + name;
    }

    public static String classKey(String name) {
        return CLASS + name;
    }

    public static String poolKey(String name) {
        return POOL + name;
    }

    public static boolean isClass(String key) {
        return key.startsWith(CLASS);
    }

    /** The name of the pool that the key is of, if it is of one. */
    public static @Nullable String poolOf(String key) {
        return key.startsWith(POOL) ? key.substring(POOL.length()) : null;
    }

    static boolean isNamespace(String key) {
        return key.startsWith(NAMESPACE);
    }

    public Map<String, Fixture> byKey() {
        return byKey;
    }

    public Map<String, String> labelsOf(String namespace) {
        Fixture fixture = byKey.get(namespaceKey(namespace));
        return fixture != null && fixture.getFacts() instanceof NamespaceFacts facts ? facts.getLabels() : Map.of();
    }

    public @Nullable DeviceClassFacts deviceClass(String name) {
        Fixture fixture = byKey.get(classKey(name));
        return fixture == null ? null : (DeviceClassFacts) fixture.getFacts();
    }

    public List<QuotaFacts> quotas() {
        return under(QUOTA, QuotaFacts.class).toList();
    }

    public List<QuotaFacts> quotasOf(String namespace) {
        return under(quotaKey(namespace, ""), QuotaFacts.class).toList();
    }

    /** Smallest first, then by name. */
    public List<VolumeOffer> offers() {
        if (offers == null) {
            offers = under(VOLUME, VolumeOffer.class)
                    .sorted(Comparator.comparingLong(VolumeOffer::getBytes))
                    .toList();
        }
        return offers;
    }

    void set(String key, @Nullable Fixture fixture) {
        byKey.compute(key, (same, old) -> fixture);
        offers = null;
    }

    private <T> Stream<T> under(String prefix, Class<T> type) {
        return byKey.subMap(prefix, prefix + Character.MAX_VALUE).values().stream()
                .map(Fixture::getFacts)
                .filter(type::isInstance)
                .map(type::cast);
    }
}
