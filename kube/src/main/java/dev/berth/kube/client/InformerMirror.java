package dev.berth.kube.client;

import dev.berth.kube.Mirror;
import dev.berth.kube.UntypedKind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import io.fabric8.kubernetes.api.model.storage.VolumeAttachment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The mirror of a real cluster. After an outage it starts new informers: one that resumes would say that it is watching
 * while it still replays the past, and nothing tells when it has caught up.
 */
public final class InformerMirror implements Mirror, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(InformerMirror.class);
    private static final Duration CHECK = Duration.ofMillis(100);
    /** For a list and its watch to start. It doubles each time it runs out, so that a large cluster gets what it needs. */
    private static final Duration FIRST_PATIENCE = Duration.ofSeconds(30);

    private static final Duration DISCOVERY = Duration.ofSeconds(5);
    private static final Duration RETRY = Duration.ofSeconds(1);

    /** Servers end watches routinely. One that is back this soon resumes where it was, and has missed nothing. */
    private static final Duration RESUME_WITHIN = Duration.ofSeconds(2);

    private final KubernetesClient client;
    private final List<Listener> listeners = new CopyOnWriteArrayList<>();
    private final Thread thread = new Thread(this::keepWatching, "berth-mirror");
    private volatile Watches current;
    private volatile long spell;

    public InformerMirror(KubernetesClient client) {
        this.client = client;
        this.current = new Watches(client, listeners, Served.NOTHING); // Never started: the empty mirror.
        thread.start();
    }

    @Override
    public long spell() {
        return current.broken() == null ? spell : 0;
    }

    @Override
    public @Nullable Pod pod(String key) {
        return get(Pod.class, key);
    }

    @Override
    public @Nullable Node node(String name) {
        return get(Node.class, name);
    }

    @Override
    public List<Pod> pods() {
        return current.list(Pod.class);
    }

    @Override
    public List<Node> nodes() {
        return current.list(Node.class);
    }

    @Override
    public List<Pod> podsOn(String node) {
        return current.indexed(Pod.class, node);
    }

    @Override
    public <T extends HasMetadata> @Nullable T get(Class<T> kind, String key) {
        return current.<T>find(kind, key).orElse(null);
    }

    @Override
    public <T extends HasMetadata> List<T> list(Class<T> kind) {
        return current.list(kind);
    }

    @Override
    public @Nullable GenericKubernetesResource get(UntypedKind kind, String key) {
        return current.<GenericKubernetesResource>find(kind, key).orElse(null);
    }

    @Override
    public List<GenericKubernetesResource> list(UntypedKind kind) {
        return current.list(kind);
    }

    @Override
    public List<ResourceSlice> slicesOf(String pool) {
        return current.indexed(ResourceSlice.class, pool);
    }

    @Override
    public List<VolumeAttachment> attachmentsOn(String node) {
        return current.indexed(VolumeAttachment.class, node);
    }

    @Override
    public Runnable subscribe(Listener listener) {
        listeners.add(listener);
        return () -> listeners.remove(listener);
    }

    @Override
    public void close() {
        thread.interrupt();
        try {
            thread.join(); // so that it is not still starting a watch when the client closes
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void keepWatching() {
        long spells = 0;
        Duration patience = FIRST_PATIENCE;
        String reported = null;
        try {
            while (true) {
                try (Watches next = new Watches(client, listeners, Served.onceReady(client))) {
                    next.start(patience);
                    current = next;
                    spell = ++spells;
                    if (spells > 1 || reported != null) {
                        LOG.info("Watching {} again", client.getMasterUrl());
                    }
                    reported = null;
                    String cause = awaitBreak(next);
                    spell = 0;
                    LOG.warn(
                            "Lost sight of {}: {}. Nothing is placed until it has been listed again",
                            client.getMasterUrl(),
                            cause);
                } catch (ExecutionException | KubernetesClientException e) {
                    if (Thread.interrupted()) {
                        throw new InterruptedException("fabric8 reports an interrupt as a failed request");
                    }
                    patience = e.getCause() instanceof TimeoutException ? patience.multipliedBy(2) : patience;
                    String cause = ClusterException.describe(e);
                    if (!cause.equals(reported)) {
                        LOG.warn("Cannot list the cluster at {}: {}. Trying on", client.getMasterUrl(), cause);
                        reported = cause;
                    }
                    Thread.sleep(RETRY.toMillis());
                }
            }
        } catch (InterruptedException e) {
            LOG.debug("The mirror has stopped");
        } finally {
            spell = 0;
        }
    }

    private String awaitBreak(Watches watches) throws InterruptedException {
        long connectedAt = System.nanoTime();
        long discoveredAt = connectedAt;
        while (true) {
            String broken = watches.broken();
            if (broken != null) {
                return broken;
            }
            if (watches.connected()) {
                connectedAt = System.nanoTime();
            } else if (System.nanoTime() - connectedAt > RESUME_WITHIN.toNanos()) {
                return "a watch cannot reconnect";
            }
            if (watches.connected() && System.nanoTime() - discoveredAt > DISCOVERY.toNanos()) {
                if (servesOtherKinds(watches.served())) {
                    return "it has gained or lost a kind of object that Berth reads";
                }
                discoveredAt = System.nanoTime();
            }
            Thread.sleep(CHECK.toMillis());
        }
    }

    private boolean servesOtherKinds(Served watched) {
        try {
            return !Served.by(client).equals(watched);
        } catch (KubernetesClientException e) {
            LOG.debug("Discovery failed; the watches tell whether the server is there", e);
            return false;
        }
    }
}
