package dev.berth.ledger.archive;

import dev.berth.core.decide.Invariants;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Transitions;
import dev.berth.ledger.wire.Sha256;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.LogHead;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Replays a log from its first event, and checks its chain and the ledger's rules. A cluster's first fault ends its replay. */
public final class Verifier implements Consumer<Entry> {
    /** A head that the log must have passed through and, if one is given, the digest of the state there. */
    public record Expectation(Head head, @Nullable String state) {}

    /** One cluster, as far as it is sound. */
    public static final class Replayed {
        private final ClusterState state = new ClusterState();
        private Head head;
        private ByteBuffer hash = ByteBuffer.allocate(0);
        private Instant at = Instant.EPOCH;
        private long timestamp;
        private @Nullable String fault;

        private Replayed(String cluster) {
            head = new Head(cluster, 0, "");
        }

        public ClusterState state() {
            return state;
        }

        public Head head() {
            return head;
        }

        Instant at() {
            return at;
        }

        LogHead logHead() {
            return new LogHead(head.sequence(), hash, timestamp);
        }
    }

    private final Map<String, Replayed> clusters = new TreeMap<>();
    private final List<Expectation> unmet;
    private final List<String> surprises = new ArrayList<>();

    /** An expectation whose cluster is empty is met by any cluster. */
    public Verifier(List<Expectation> expectations) {
        unmet = new ArrayList<>(expectations);
    }

    @Override
    public void accept(Entry entry) {
        Replayed cluster = clusters.computeIfAbsent(entry.cluster(), Replayed::new);
        if (cluster.fault == null) {
            try {
                cluster.fault = apply(cluster, entry);
            } catch (RuntimeException e) {
                cluster.fault =
                        "the batch after event " + cluster.head.sequence() + " cannot be replayed: " + e.getMessage();
            }
        }
    }

    public Collection<Replayed> clusters() {
        return clusters.values();
    }

    /** Once all entries are in. */
    public List<String> faults() {
        List<String> faults = new ArrayList<>();
        clusters.forEach((name, cluster) ->
                Optional.ofNullable(cluster.fault).ifPresent(fault -> faults.add(name + ": " + fault)));
        faults.addAll(surprises);
        unmet.stream()
                .map(Expectation::head)
                .forEach(head -> faults.add((head.cluster().isEmpty() ? "" : head.cluster() + ": ")
                        + "no batch ends at event " + head.sequence() + " with the hash " + head.hash()));
        return faults;
    }

    private @Nullable String apply(Replayed cluster, Entry entry) {
        EventBatch batch = entry.batch();
        long sequence = cluster.head.sequence();
        if (batch.getFirstSequence() != sequence + 1) {
            return "event " + (sequence + 1) + " is due, and event " + batch.getFirstSequence() + " comes";
        } else if (!batch.getPreviousHash().equals(cluster.hash)
                || !batch.getCluster().equals(entry.cluster())) {
            return "the hash chain is broken between events " + sequence + " and " + (sequence + 1);
        } else if (batch.getAt().isBefore(cluster.at)) {
            return "time runs backwards at event " + (sequence + 1);
        }
        for (Object event : batch.getEvents()) {
            sequence++;
            String breach = Invariants.before(cluster.state, event);
            Transitions.apply(cluster.state, event);
            breach = breach == null ? Invariants.after(cluster.state, event) : breach;
            if (breach != null) {
                return "at event " + sequence + ", " + breach;
            }
        }
        cluster.hash = entry.hash();
        cluster.head = new Head(entry.cluster(), sequence, Sha256.hex(cluster.hash));
        cluster.at = batch.getAt();
        cluster.timestamp = Math.max(cluster.timestamp, entry.timestamp());
        unmet.removeIf(expectation -> isMet(expectation, cluster));
        return null;
    }

    private boolean isMet(Expectation expectation, Replayed cluster) {
        Head head = expectation.head();
        boolean met = head.sequence() == cluster.head.sequence()
                && head.hash().equals(cluster.head.hash())
                && (head.cluster().isEmpty() || head.cluster().equals(cluster.head.cluster()));
        if (met && expectation.state() != null && !expectation.state().equals(StateDigest.of(cluster.state.rows()))) {
            surprises.add(
                    head.cluster() + ": live state at event " + head.sequence() + " is not what the log leads to");
        }
        return met;
    }
}
