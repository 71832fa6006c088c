package dev.berth.kube.client;

import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A pod and a node informer, for as long as neither has missed anything. */
final class Watches implements AutoCloseable {
    /** Asking for pages also makes the list a consistent read, where the default may come from a stale cache. */
    private static final long PAGE = 2000;

    private static final String BY_NODE = "node";

    private final SharedIndexInformer<Pod> pods;
    private final SharedIndexInformer<Node> nodes;
    private volatile @Nullable String broken;

    Watches(KubernetesClient client, List<Mirror.Listener> listeners) {
        pods = client.pods().inAnyNamespace().withLimit(PAGE).runnableInformer(0);
        nodes = client.nodes().withLimit(PAGE).runnableInformer(0);
        pods.removeNamespaceIndex()
                .addIndexers(Map.of(
                        BY_NODE, pod -> Stream.ofNullable(Pods.nodeOf(pod)).toList()))
                .addEventHandler(new Handler<>(pod -> listeners.forEach(listener -> listener.podChanged(pod))));
        nodes.removeNamespaceIndex()
                .addEventHandler(new Handler<>(node -> listeners.forEach(
                        listener -> listener.nodeChanged(node.getMetadata().getName()))));
    }

    /** Returns when both lists are in and both watches run. */
    void start() throws ExecutionException, InterruptedException {
        List<CompletionStage<Void>> started = List.of(nodes.start(), pods.start());
        for (CompletionStage<Void> informer : started) {
            informer.toCompletableFuture().get();
        }
    }

    /** Why these watches have missed changes for good, if they have. */
    @Nullable
    String broken() {
        return broken;
    }

    /** False also for the moment in which a watch that the server ended is resumed. */
    boolean connected() {
        return pods.isWatching() && nodes.isWatching();
    }

    io.fabric8.kubernetes.client.informers.cache.Store<Pod> pods() {
        return pods.getStore();
    }

    io.fabric8.kubernetes.client.informers.cache.Store<Node> nodes() {
        return nodes.getStore();
    }

    List<Pod> podsOn(String node) {
        return pods.getIndexer().byIndex(BY_NODE, node);
    }

    @Override
    public void close() {
        pods.stop();
        nodes.stop();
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
