package dev.berth.kube.client;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.Catalog;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.storage.VolumeAttachment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.Indexer;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An informer for each kind that Berth reads, for as long as none of them has missed anything. */
final class Watches implements AutoCloseable {
    /** Asking for pages also makes the list a consistent read, where the default may come from a stale cache. */
    private static final long PAGE = 2000;

    private static final String BY_NODE = "node";

    private final KubernetesClient client;
    private final List<Mirror.Listener> listeners;
    private final Map<Class<?>, SharedIndexInformer<?>> informers = new LinkedHashMap<>();
    private volatile @Nullable String broken;

    Watches(KubernetesClient client, List<Mirror.Listener> listeners) {
        this.client = client;
        this.listeners = listeners;
        add(
                Node.class,
                (listener, node) -> listener.nodeChanged(node.getMetadata().getName()));
        add(Pod.class, Mirror.Listener::podChanged);
        Catalog.KINDS.forEach(kind -> add(kind, Mirror.Listener::otherChanged));
        informer(Pod.class)
                .addIndexers(Map.of(
                        BY_NODE, pod -> Stream.ofNullable(Pods.nodeOf(pod)).toList()));
        informer(VolumeAttachment.class)
                .addIndexers(Map.of(
                        BY_NODE, attachment -> List.of(attachment.getSpec().getNodeName())));
    }

    /** Returns when every list is in and every watch runs. */
    void start(Duration patience) throws ExecutionException, InterruptedException {
        for (CompletionStage<Void> started :
                informers.values().stream().map(SharedIndexInformer::start).toList()) {
            started.toCompletableFuture()
                    .copy()
                    .orTimeout(patience.toSeconds(), TimeUnit.SECONDS)
                    .get();
        }
    }

    /** Why these watches have missed changes for good, if they have. */
    @Nullable
    String broken() {
        return broken;
    }

    /** False also for the moment in which a watch that the server ended is resumed. */
    boolean connected() {
        return informers.values().stream().allMatch(SharedIndexInformer::isWatching);
    }

    <T extends HasMetadata> Indexer<T> store(Class<T> kind) {
        return informer(kind).getIndexer();
    }

    <T extends HasMetadata> List<T> onNode(Class<T> kind, String node) {
        return store(kind).byIndex(BY_NODE, node);
    }

    @Override
    public void close() {
        informers.values().forEach(SharedIndexInformer::stop);
    }

    private <T extends HasMetadata> void add(Class<T> kind, BiConsumer<Mirror.Listener, ? super T> announce) {
        SharedIndexInformer<T> informer =
                client.resources(kind).inAnyNamespace().withLimit(PAGE).runnableInformer(0);
        informer.removeNamespaceIndex()
                .addEventHandler(
                        new Handler<T>(object -> listeners.forEach(listener -> announce.accept(listener, object))));
        informers.put(kind, informer);
    }

    @SuppressWarnings("unchecked") // Each is stored under its own kind.
    private <T extends HasMetadata> SharedIndexInformer<T> informer(Class<T> kind) {
        return (SharedIndexInformer<T>) requireNonNull(informers.get(kind));
    }

    private final class Handler<T> implements ResourceEventHandler<T> {
        private final Consumer<T> announce;

        Handler(Consumer<T> announce) {
            this.announce = announce;
        }

        @Override
        public void onBeforeList(@Nullable String lastVersion) {
            if (lastVersion != null) {
                broken = "a watch expired";
            }
        }

        @Override
        public void onAdd(T object) {
            announce.accept(object);
        }

        @Override
        public void onUpdate(T before, T after) {
            announce.accept(after);
        }

        @Override
        public void onDelete(T object, boolean finalStateUnknown) {
            announce.accept(object);
        }
    }
}
