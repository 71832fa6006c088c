package dev.berth.kube.client;

import dev.berth.kube.Catalog;
import dev.berth.kube.UntypedKind;
import io.fabric8.kubernetes.api.model.APIResource;
import io.fabric8.kubernetes.api.model.APIResourceList;
import io.fabric8.kubernetes.api.model.GroupVersionForDiscovery;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.HttpURLConnection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;

/** Which of the optional kinds an API server serves. */
record Served(List<Class<? extends HasMetadata>> typed, Map<UntypedKind, String> versions) {
    static final Served NOTHING = new Served(List.of(), Map.of());

    /**
     * A server that is starting answers before its discovery is whole. Taking that for the truth would empty the ledger of
     * claims and switch faults, so this throws until the server is ready.
     */
    static Served onceReady(KubernetesClient client) {
        try {
            client.raw("/readyz");
        } catch (KubernetesClientException e) {
            // Nearly every cluster lets anyone ask, but nothing requires it to.
            if (e.getCode() != HttpURLConnection.HTTP_FORBIDDEN) {
                throw e.getCode() == HttpURLConnection.HTTP_INTERNAL_ERROR
                        ? new KubernetesClientException("it is not ready")
                        : e;
            }
        }
        return by(client);
    }

    static Served by(KubernetesClient client) {
        Set<String> groupVersions = client.getApiGroups().getGroups().stream()
                .flatMap(group -> group.getVersions().stream())
                .map(GroupVersionForDiscovery::getGroupVersion)
                .collect(Collectors.toSet());
        Map<String, List<APIResource>> resources = new HashMap<>();
        BiPredicate<String, String> serves = (groupVersion, plural) -> groupVersions.contains(groupVersion)
                && resources
                        .computeIfAbsent(
                                groupVersion,
                                unused -> Optional.ofNullable(client.getApiResources(groupVersion))
                                        .map(APIResourceList::getResources)
                                        .orElse(List.of()))
                        .stream()
                        .anyMatch(resource -> resource.getName().equals(plural));
        Map<UntypedKind, String> versions = new EnumMap<>(UntypedKind.class);
        for (UntypedKind kind : UntypedKind.values()) {
            kind.versions().stream()
                    .filter(version -> serves.test(kind.group() + "/" + version, kind.plural()))
                    .findFirst()
                    .ifPresent(version -> versions.put(kind, version));
        }
        return new Served(
                Catalog.OPTIONAL_KINDS.stream()
                        .filter(kind -> serves.test(HasMetadata.getApiVersion(kind), HasMetadata.getPlural(kind)))
                        .toList(),
                versions);
    }
}
