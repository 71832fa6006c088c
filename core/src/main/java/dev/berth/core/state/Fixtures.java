package dev.berth.core.state;

import dev.berth.schemas.BudgetFacts;
import dev.berth.schemas.FaultHistory;
import dev.berth.schemas.FaultSubject;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.NamespaceFacts;
import dev.berth.schemas.QuotaFacts;
import dev.berth.schemas.SwitchFacts;
import dev.berth.schemas.VolumeOffer;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All that the ledger knows of a cluster beside its nodes, devices, pods and claims. Callers only read what they are given. */
public final class Fixtures {
    private static final String NAMESPACE = "namespace/";
    private static final String QUOTA = "quota/";
    private static final String VOLUME = "volume/";

    private static final String CLASS = "class/";
    private static final String POOL = "pool/";

    private static final String GANG = "gang/";
    private static final String SWITCH = "switch/";
    private static final String BUDGET = "budget/";
    private static final String APP = "app/";
    private static final String COSTS = "costs/";
    private static final String FAULTS = "faults/";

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

    public static String gangKey(String gang) {
        return GANG + gang;
    }

    public static String switchKey(String name) {
        return SWITCH + name;
    }

    public static String budgetKey(String namespace, String name) {
        return BUDGET + namespace + "/" + name;
    }

    public static String appKey(String namespace, String name) {
        return APP + namespace + "/" + name;
    }

    public static String costsKey(String namespace) {
        return COSTS + namespace;
    }

    public static String faultsKey(FaultSubject subject, String node, String name) {
        return FAULTS + subject + "/" + node + "/" + name;
    }

    /** Whether it is part of the shape of any pod that refers to it. */
    public static boolean shapesPods(String key) {
        return key.startsWith(CLASS) || key.startsWith(APP) || key.startsWith(COSTS);
    }

    /** The ledger keeps these itself, so no list of the cluster names them. */
    public static boolean isLedgersOwn(String key) {
        return key.startsWith(FAULTS);
    }

    public static boolean isOfFabric(String key) {
        return key.startsWith(SWITCH) || key.startsWith(FAULTS + FaultSubject.SWITCH);
    }

    /** The name of the gang that the key is of, if it is of one. */
    public static @Nullable String gangOf(String key) {
        return key.startsWith(GANG) ? key.substring(GANG.length()) : null;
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

    public <T> @Nullable T get(String key, Class<T> type) {
        Fixture fixture = byKey.get(key);
        return fixture == null ? null : type.cast(fixture.getFacts());
    }

    public List<SwitchFacts> switches() {
        return under(SWITCH, SwitchFacts.class).toList();
    }

    public List<BudgetFacts> budgetsOf(String namespace) {
        return under(budgetKey(namespace, ""), BudgetFacts.class).toList();
    }

    public List<FaultHistory> faultHistories() {
        return under(FAULTS, FaultHistory.class).toList();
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
        if (key.startsWith(VOLUME)) {
            offers = null;
        }
    }

    private <T> Stream<T> under(String prefix, Class<T> type) {
        return byKey.subMap(prefix, prefix + Character.MAX_VALUE).values().stream()
                .map(Fixture::getFacts)
                .filter(type::isInstance)
                .map(type::cast);
    }
}
