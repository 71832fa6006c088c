package dev.berth.kube.client;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.Unreadable;
import dev.berth.kube.hami.HamiSettings;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds HAMi's device ConfigMap. It is read once, at start, as HAMi's own scheduler reads it. */
public final class HamiConfigMap {
    private static final String CHART_NAME = "hami-scheduler-device";
    /** Where HAMi's guides install it. Any tenant can make a ConfigMap of that name in a namespace of its own. */
    private static final Set<String> TRUSTED = Set.of("kube-system", "hami-system");

    private static final String KEY = "device-config.yaml";

    /** Given in place of a name, to read no ConfigMap. */
    public static final String NONE = "none";

    public record Found(String source, HamiSettings settings) {}

    private HamiConfigMap() {}

    /** Takes {@code namespace/name}, or null to look for the chart's name in every namespace. */
    public static Found load(KubernetesClient client, @Nullable String named) {
        if (NONE.equals(named)) {
            return new Found("HAMi's defaults", HamiSettings.DEFAULTS);
        }
        List<ConfigMap> maps;
        try {
            String[] parts = named == null ? null : named.split("/", 2);
            maps = parts == null
                    ? client.configMaps()
                            .inAnyNamespace()
                            .withField("metadata.name", CHART_NAME)
                            .list()
                            .getItems()
                    : Stream.ofNullable(client.configMaps()
                                    .inNamespace(parts[0])
                                    .withName(parts[1])
                                    .get())
                            .toList();
        } catch (KubernetesClientException e) {
            throw new ClusterException("cannot read HAMi's ConfigMap " + requireNonNullElse(named, CHART_NAME) + ": "
                    + ClusterException.describe(e));
        }
        if (maps.isEmpty() && named == null) {
            return new Found("HAMi's defaults, as no ConfigMap is named " + CHART_NAME, HamiSettings.DEFAULTS);
        }
        List<ConfigMap> usable = maps.stream()
                .filter(map ->
                        named != null || TRUSTED.contains(map.getMetadata().getNamespace()))
                .toList();
        if (usable.size() != 1) {
            throw new ClusterException(
                    maps.isEmpty()
                            ? "the ConfigMap " + named + " does not exist"
                            : "HAMi's settings may be in "
                                    + maps.stream().map(HamiConfigMap::key).toList()
                                    + "; name the ConfigMap with --hami-config, or give it `" + NONE + "`");
        }
        String source = "the ConfigMap " + key(usable.get(0));
        String yaml = usable.get(0).getData().get(KEY);
        if (yaml == null) {
            throw new ClusterException(source + " has no " + KEY);
        }
        try {
            return new Found(source, HamiSettings.parse(yaml));
        } catch (Unreadable e) {
            throw new ClusterException(KEY + " in " + source + " cannot be used: " + e.getMessage());
        }
    }

    private static String key(ConfigMap map) {
        return map.getMetadata().getNamespace() + "/" + map.getMetadata().getName();
    }
}
