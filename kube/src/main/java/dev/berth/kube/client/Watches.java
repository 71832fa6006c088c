package dev.berth.kube.client;

import dev.berth.kube.Catalog;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.dra.PoolReader;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import io.fabric8.kubernetes.api.model.storage.VolumeAttachment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An informer for each kind that Berth reads, for as long as none of them has missed anything. */
final class Watches implements AutoCloseable {
    /** Asking for pages also makes the list a consistent read, where the default may come from a stale cache. */
    private static final long PAGE = 2000;

    private static final String INDEX = "index";

    private final KubernetesClient client;
    private final List<Mirror.Listener> listeners;
    private final Map<Object, SharedIndexInformer<?>> informers = new LinkedHashMap<>();
    private final Served served;
    private volatile @Nullable String broken;

    Watches(KubernetesClient client, List<Mirror.Listener> listeners, Served served) {
        this.served = served;
        this.client = client;
        this.listeners = listeners;
        add(
                Node.class,
                (listener, node) -> listener.nodeChanged(node.getMetadata().getName()));
        add(Pod.class, Mirror.Listener::podChanged);
        Catalog.KINDS.forEach(kind -> add(kind, Mirror.Listener::otherChanged));
        served.typed().forEach(kind -> add(kind, Mirror.Listener::otherChanged));
        served.versions().forEach((kind, version) -> {
            ResourceDefinitionContext context = new ResourceDefinitionContext.Builder()
                    .withGroup(kind.group())
                    .withVersion(version)
                    .withPlural(kind.plural())
                    .withNamespaced(kind.isNamespaced())
                    .build();
            add(
                    kind,
                    client.genericKubernetesResources(context),
                    (listener, object) -> listener.untypedChanged(kind, object));
        });
        index(Pod.class, Pods::nodeOf);
        index(VolumeAttachment.class, attachment -> attachment.getSpec().getNodeName());
        index(ResourceSlice.class, PoolReader::nameOf);
    }

    Served served() {
        return served;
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

    /** Takes a class or an {@link UntypedKind}. */
    <T extends HasMetadata> Optional<T> find(Object kind, String key) {
        return this.<T>informer(kind).map(informer -> informer.getIndexer().getByKey(key));
    }

    <T extends HasMetadata> List<T> list(Object kind) {
        return this.<T>informer(kind)
                .map(informer -> informer.getIndexer().list())
                .orElse(List.of());
    }

    /** Pods and attachments by node, and slices by pool. */
    <T extends HasMetadata> List<T> indexed(Class<T> kind, String value) {
        return this.<T>informer(kind)
                .map(informer -> informer.getIndexer().byIndex(INDEX, value))
                .orElse(List.of());
    }

    @Override
    public void close() {
        informers.values().forEach(SharedIndexInformer::stop);
    }

    private <T extends HasMetadata> void add(Class<T> kind, BiConsumer<Mirror.Listener, ? super T> announce) {
        add(kind, client.resources(kind), announce);
    }

    private <T extends HasMetadata> void index(Class<T> kind, Function<T, @Nullable String> valueOf) {
        this.<T>informer(kind)
                .ifPresent(informer -> informer.addIndexers(Map.of(
                        INDEX,
                        object -> Stream.ofNullable(valueOf.apply(object)).toList())));
    }

    private <T extends HasMetadata> void add(
            Object kind,
            io.fabric8.kubernetes.client.dsl.MixedOperation<T, ?, ?> objects,
            BiConsumer<Mirror.Listener, ? super T> announce) {
        SharedIndexInformer<T> informer =
                objects.inAnyNamespace().withLimit(PAGE).runnableInformer(0);
        informer.removeNamespaceIndex()
                .addEventHandler(
                        new Handler<T>(object -> listeners.forEach(listener -> announce.accept(listener, object))));
        informers.put(kind, informer);
    }

    @SuppressWarnings("unchecked") // Each is stored under its own kind.
    private <T extends HasMetadata> Optional<SharedIndexInformer<T>> informer(Object kind) {
        return Optional.ofNullable((SharedIndexInformer<T>) informers.get(kind));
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
