package dev.berth.simulator;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.dra.ClaimReader;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.schemas.ClaimUse;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Plays the kubelet and the device plugin of every mock node: admits bound pods one at a time, and starts them. */
public final class KubeletStandIn implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(KubeletStandIn.class);
    private static final int THREADS = 16;
    private static final int STATUS_TRIES = 10;

    /**
     * What one container got from the plugin.
     *
     * @param container its position, init containers first
     * @param meantFor the UID of the pod whose annotation the cards came from
     */
    public record Delivery(String podUid, int container, String meantFor, String cards) {}

    private final ApiServer api;
    private final Mirror mirror;
    private final Faults faults;
    private final Duration pullDelay;
    private final Consumer<Delivery> onDelivery;
    private final ScheduledExecutorService pool =
            Executors.newScheduledThreadPool(THREADS, work -> new Thread(work, "mock-kubelet"));
    private final Set<String> takenUp = ConcurrentHashMap.newKeySet();
    private final Set<String> busyNodes = ConcurrentHashMap.newKeySet();
    private final Runnable unsubscribe;

    public KubeletStandIn(
            ApiServer api, Mirror mirror, Faults faults, Duration pullDelay, Consumer<Delivery> onDelivery) {
        this.api = api;
        this.mirror = mirror;
        this.faults = faults;
        this.pullDelay = pullDelay;
        this.onDelivery = onDelivery;
        unsubscribe = mirror.subscribe(new Mirror.Listener() {
            @Override
            public void podChanged(Pod pod) {
                if (mirror.pod(Pods.key(pod)) == null) {
                    takenUp.remove(Pods.uid(pod));
                } else if (awaitsAdmission(pod)) {
                    wake(requireNonNull(Pods.nodeOf(pod)));
                }
            }

            @Override
            public void nodeChanged(String name) {
                wake(name);
            }
        });
        // A mirror that lists anew does not announce what it missed.
        Future<?> unused = pool.scheduleWithFixedDelay(
                () -> mirror.nodes().forEach(node -> wake(node.getMetadata().getName())), 0, 5, TimeUnit.SECONDS);
    }

    @Override
    public void close() {
        unsubscribe.run();
        pool.shutdownNow();
    }

    private boolean awaitsAdmission(Pod pod) {
        return Pods.nodeOf(pod) != null
                && !Pods.isAcknowledged(pod)
                && !Pods.isFinished(pod)
                && !takenUp.contains(Pods.uid(pod));
    }

    private void wake(String node) {
        Plugin plugin = Plugin.of(mirror.node(node));
        if (plugin != null && !pool.isShutdown() && oldestWaiting(node).isPresent() && busyNodes.add(node)) {
            pool.execute(() -> {
                try {
                    oldestWaiting(node).ifPresent(pod -> admit(pod, node, plugin));
                } finally {
                    busyNodes.remove(node);
                    wake(node);
                }
            });
        }
    }

    /** A kubelet that finds several new pods admits them by creation time, not in the order they were bound. */
    private Optional<Pod> oldestWaiting(String node) {
        return mirror.podsOn(node).stream()
                .filter(this::awaitsAdmission)
                .min(Comparator.comparing(pod -> pod.getMetadata().getCreationTimestamp()));
    }

    private void admit(Pod pod, String node, Plugin plugin) {
        takenUp.add(Pods.uid(pod));
        try {
            faults.before(Faults.Step.ADMIT, pod);
            checkClaims(pod);
            List<Container> containers = Pods.containers(pod);
            for (int position = 0; position < containers.size() && plugin.isHami(); position++) {
                Quantity count =
                        containers.get(position).getResources().getLimits().get(HamiRequests.GPU);
                if (count != null && count.getNumericalAmount().signum() > 0) {
                    HamiPlugin.Served served = new HamiPlugin(api, node, plugin, faults)
                            .allocate(count.getNumericalAmount().longValue());
                    onDelivery.accept(new Delivery(Pods.uid(pod), position, served.podUid(), served.group()));
                }
            }
            faults.before(Faults.Step.ACKNOWLEDGE, pod);
        } catch (HamiPlugin.Failed | RuntimeException e) {
            report(
                    pod,
                    new PodStatusBuilder()
                            .withPhase("Failed")
                            .withReason("UnexpectedAdmissionError")
                            .withMessage(e.getMessage())
                            .build());
            return;
        }
        // The kubelet's status manager writes by itself, while admission goes on to the next pod.
        pool.execute(() -> {
            String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
            report(pod, new PodStatusBuilder().withStartTime(now).build());
            Future<?> unused = pool.schedule(
                    () -> report(
                            pod, new PodStatusBuilder().withPhase("Running").build()),
                    pullDelay.toMillis(),
                    TimeUnit.MILLISECONDS);
        });
    }

    /** The kubelet never starts a pod that its claims are not reserved for. Failing it makes that plain. */
    private void checkClaims(Pod pod) throws HamiPlugin.Failed {
        for (ClaimUse use : ClaimReader.usesOf(pod)) {
            Predicate<ResourceClaim> isReserved = claim -> ClaimReader.consumersOf(claim).stream()
                    .anyMatch(each -> each.getUid().equals(Pods.uid(pod)));
            boolean reserved = Optional.ofNullable(mirror.get(ResourceClaim.class, use.getName()))
                    .filter(isReserved)
                    .or(() -> api.readClaim(
                                    pod.getMetadata().getNamespace(),
                                    use.getName().substring(use.getName().indexOf('/') + 1))
                            .filter(isReserved))
                    .isPresent();
            if (!reserved) {
                throw new HamiPlugin.Failed("the pod is not allowed to use the resource claim " + use.getName());
            }
        }
    }

    private void report(Pod admitted, PodStatus status) {
        for (int tries = 0; tries < STATUS_TRIES; tries++) {
            try {
                Pod pod = tries == 0
                        ? mirror.pod(Pods.key(admitted))
                        : api.readPod(
                                        admitted.getMetadata().getNamespace(),
                                        admitted.getMetadata().getName())
                                .orElse(null);
                if (pod != null && Pods.uid(pod).equals(Pods.uid(admitted)) && !Pods.isFinished(pod)) {
                    api.patchStatus(pod, status);
                }
                return;
            } catch (ApiException e) {
                LOG.debug("The status of {} was not written: {}", Pods.key(admitted), e.getMessage());
            }
        }
    }
}
