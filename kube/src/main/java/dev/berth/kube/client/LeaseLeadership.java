package dev.berth.kube.client;

import dev.berth.kube.Leadership;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.extended.leaderelection.LeaderCallbacks;
import io.fabric8.kubernetes.client.extended.leaderelection.LeaderElectionConfig;
import io.fabric8.kubernetes.client.extended.leaderelection.resourcelock.LeaderElectionRecord;
import io.fabric8.kubernetes.client.extended.leaderelection.resourcelock.LeaseLock;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Leadership by a Kubernetes Lease. It only keeps writers from getting in each other's way; epochs keep them safe. */
public final class LeaseLeadership implements Leadership {
    private static final Logger LOG = LoggerFactory.getLogger(LeaseLeadership.class);
    private static final Duration LEASE = Duration.ofSeconds(8);
    private static final Duration RENEW_DEADLINE = Duration.ofSeconds(6);
    private static final Duration RETRY = Duration.ofMillis(500);

    private final KubernetesClient client;
    private final LeaseName lease;
    private final String identity;
    private volatile boolean standby;

    /** With the same identity after a restart, a crashed leader need not wait for its own Lease to expire. */
    public LeaseLeadership(KubernetesClient client, LeaseName lease, String identity) {
        this.client = client;
        this.lease = lease;
        this.identity = identity;
    }

    @Override
    public Term await() throws InterruptedException {
        CountDownLatch leading = new CountDownLatch(1);
        CountDownLatch stopped = new CountDownLatch(1);
        LeaderCallbacks callbacks = new LeaderCallbacks(leading::countDown, stopped::countDown, this::leaderIs);
        CompletableFuture<?> election = client.leaderElector()
                .withConfig(new LeaderElectionConfig(
                        new LeaseLock(lease.namespace(), lease.name(), identity),
                        LEASE,
                        RENEW_DEADLINE,
                        RETRY,
                        callbacks,
                        true,
                        lease.name()))
                .build()
                .start();
        // An election that fails is a term that is over at once.
        Future<?> unused = election.whenComplete((result, failure) -> {
            stopped.countDown();
            leading.countDown();
        });
        try {
            if (!leading.await(LEASE.toSeconds(), TimeUnit.SECONDS) && !standby) {
                LOG.warn(
                        "Cannot take the Lease {}, so nothing is placed. BERTH_LIBRARY_LOG_LEVEL=WARN shows why. Trying on",
                        lease);
            }
            leading.await();
        } catch (InterruptedException e) {
            election.cancel(true);
            throw e;
        }
        return new Term(() -> stopped.getCount() == 0, () -> election.cancel(true));
    }

    /** Whether some process leads. If the last leader crashed, this waits until its Lease has run out. */
    public static boolean isBeingRenewed(KubernetesClient client, LeaseName name, Consumer<String> tell)
            throws InterruptedException {
        LeaseLock lock = new LeaseLock(name.namespace(), name.name(), "nobody");
        LeaderElectionRecord first = lock.get(client);
        if (first == null || first.getRenewTime() == null) {
            return false;
        }
        // Judged by this machine's clock alone, which may differ from the leader's.
        Duration watch = Collections.min(List.of(first.getLeaseDuration(), RENEW_DEADLINE));
        tell.accept(
                "Watching the Lease " + name + " for " + watch.toSeconds() + " s, to be sure that Berth has stopped");
        for (long waited = 0; waited < watch.toMillis(); waited += RETRY.toMillis()) {
            Thread.sleep(RETRY.toMillis());
            LeaderElectionRecord now = lock.get(client);
            if (now != null && !first.getRenewTime().equals(now.getRenewTime())) {
                return true;
            }
        }
        return false;
    }

    @Override
    public boolean isStandby() {
        return standby;
    }

    private void leaderIs(@Nullable String leader) {
        standby = leader != null && !leader.isEmpty() && !leader.equals(identity);
        if (standby) {
            LOG.info("Standing by: {} holds the Lease {}", leader, lease);
        }
    }
}
