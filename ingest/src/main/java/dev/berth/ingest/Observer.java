package dev.berth.ingest;

import dev.berth.core.Limits;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.Remit;
import dev.berth.kube.UntypedKind;
import dev.berth.kube.read.NodeReader;
import dev.berth.kube.read.Observation;
import dev.berth.kube.read.PodReader;
import dev.berth.ledger.wire.Avro;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.ObjectKind;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.RemoveNode;
import dev.berth.schemas.Sweep;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns mirrored objects into commands, and remembers what it has said so as not to repeat it. */
public final class Observer {
    private static final Logger LOG = LoggerFactory.getLogger(Observer.class);

    /** At the longest that a key can be, a sweep of this many still fits in a record. */
    private static final int KEYS_PER_SWEEP = 1400;

    static final String TOO_LARGE =
            "what Berth reads of it is over the limit of " + Limits.OBJECT_BYTES / 1024 + " KiB";

    private final Mirror mirror;
    private final Consumer<String> warn;
    private final PodReader podReader;
    private final NodeReader nodeReader;
    private final FixtureObserver fixtures;
    private final FabricObserver fabric;
    private final GangObserver gangs;
    private final PoolObserver pools;
    private final ClaimObserver claims;

    /** The pods whose demand may change with a claim, a volume or a storage class. */
    private final Set<String> podsAwaitingStorage = new HashSet<>();

    /** The nodes with an attachment whose volume has not been seen. Each kind has its own watch, so any may come first. */
    private final Set<String> nodesAwaitingStorage = new HashSet<>();

    private Map<String, Observation> nodesSent = new HashMap<>();
    private Map<String, Observation> podsSent = new HashMap<>();

    /** What is wrong with an object goes to {@code warn}, once. */
    public Observer(Mirror mirror, Remit remit, Consumer<String> warn) {
        this.warn = warn;
        this.pools = new PoolObserver(mirror, warn);
        this.claims = new ClaimObserver(mirror, warn);
        this.mirror = mirror;
        this.podReader = new PodReader(remit, mirror);
        this.nodeReader = new NodeReader(remit, mirror);
        this.fixtures = new FixtureObserver(mirror, remit, warn);
        this.fabric = new FabricObserver(mirror, remit.policies().topologyLabels(), warn);
        this.gangs = new GangObserver(mirror, warn);
    }

    /** Adds the commands, and returns whether any of them could change a placement. */
    boolean read(Changes.Taken changed, List<SpecificRecord> commands) {
        int before = commands.size();
        fixtures.read(changed, commands);
        if (changed.others()) {
            changed.pods().addAll(podsAwaitingStorage);
            changed.nodes().addAll(nodesAwaitingStorage);
        }
        Map<String, @Nullable Node> nodes = lookUp(changed.nodes(), mirror::node);
        fabric.read(nodes, changed.kinds().contains(UntypedKind.HYPER_NODE), commands);
        nodes.forEach((name, node) -> nodeChanged(name, node, commands));
        pools.read(changed, commands);
        int foreseen = claims.read(changed.claims(), commands);
        Map<String, @Nullable Pod> pods = lookUp(changed.pods(), mirror::pod);
        gangs.read(pods, changed.groups(), commands);
        for (String key : pods.keySet()) {
            Observation last = podsSent.get(key);
            podChanged(key, pods.get(key), commands);
            foreseen += isBinding(last, podsSent.get(key)) ? 1 : 0;
        }
        return commands.size() - before > foreseen;
    }

    /** Once, so that all who read an object in one step read the same version. */
    private static <T> Map<String, @Nullable T> lookUp(Set<String> keys, Function<String, @Nullable T> mirrored) {
        Map<String, @Nullable T> objects = new LinkedHashMap<>();
        keys.forEach(key -> objects.put(key, mirrored.apply(key)));
        return objects;
    }

    /** A pod that waited for Berth and is now bound has been charged since it was placed. */
    private static boolean isBinding(@Nullable Observation before, @Nullable Observation after) {
        return before != null
                && after != null
                && before.command() instanceof ObservePod waiting
                && after.command() instanceof ObservePod bound
                && waiting.getNode() == null
                && bound.getNode() != null
                && waiting.getPod().equals(bound.getPod());
    }

    /** Every object, then the sweeps that close whatever else the ledger holds. */
    public List<SpecificRecord> fullList() {
        List<SpecificRecord> commands = new ArrayList<>();
        List<Node> allNodes = mirror.nodes();
        List<Pod> allPods = mirror.pods();
        List<String> fixtureKeys = new ArrayList<>(fixtures.listAll(commands));
        fixtureKeys.addAll(fabric.listAll(allNodes, commands));
        fixtureKeys.addAll(gangs.listAll(allPods, commands));
        podsAwaitingStorage.clear();
        nodesAwaitingStorage.clear();
        Map<String, Observation> nodes = new HashMap<>();
        for (Node node : allNodes) {
            String name = node.getMetadata().getName();
            nodes.put(name, say(warn, "Node " + name, read(node, null), nodesSent.get(name), commands));
        }
        fixtureKeys.addAll(pools.listAll(commands));
        List<String> claimNames = claims.listAll(commands);
        Map<String, Observation> pods = new HashMap<>();
        for (Pod pod : allPods) {
            String key = Pods.key(pod);
            if (podReader.matters(pod)) {
                pods.put(key, say(warn, "Pod " + key, read(pod, null), podsSent.get(key), commands));
            } else if (Pods.isFinished(pod)) {
                commands.add(new EndPod(Pods.uid(pod), PodReader.endOf(pod))); // A sweep would not say how it ended.
            }
        }
        nodesSent = nodes;
        podsSent = pods;
        sweep(ObjectKind.POD, pods.values().stream().map(Observer::uid).sorted().toList(), commands);
        sweep(ObjectKind.CLAIM, claimNames, commands);
        sweep(ObjectKind.FIXTURE, fixtureKeys.stream().sorted().toList(), commands);
        sweep(ObjectKind.NODE, nodes.keySet().stream().sorted().toList(), commands);
        return commands;
    }

    private void nodeChanged(String name, @Nullable Node node, List<SpecificRecord> commands) {
        nodesAwaitingStorage.remove(name);
        Observation last = nodesSent.get(name);
        if (node != null) {
            Observation now = read(node, last);
            if (!now.equals(last)) {
                nodesSent.put(name, say(warn, "Node " + name, now, last, commands));
            }
        } else if (nodesSent.remove(name) != null) {
            commands.add(new RemoveNode(name));
        }
    }

    private void podChanged(String key, @Nullable Pod pod, List<SpecificRecord> commands) {
        podsAwaitingStorage.remove(key);
        Observation last = podsSent.get(key);
        boolean matters = pod != null && podReader.matters(pod);
        if (last != null) {
            boolean samePod = pod != null && Pods.uid(pod).equals(uid(last));
            if (!samePod || !matters) {
                commands.add(new EndPod(uid(last), PodReader.endOf(samePod ? pod : null)));
                podsSent.remove(key);
                last = null;
            }
        }
        if (pod != null && matters) {
            Observation now = read(pod, last);
            if (!now.equals(last)) {
                podsSent.put(key, say(warn, "Pod " + key, now, last, commands));
            }
        }
    }

    private Observation read(Node node, @Nullable Observation last) {
        if (nodeReader.awaitsStorage(node)) {
            nodesAwaitingStorage.add(node.getMetadata().getName());
        }
        return wholeOrReduced(
                () -> nodeReader.read(node, fabric.positionOf(node)),
                problem -> nodeReader.closed(node, problem),
                last);
    }

    private Observation read(Pod pod, @Nullable Observation last) {
        if (podReader.awaitsStorage(pod)) {
            podsAwaitingStorage.add(Pods.key(pod));
        }
        return wholeOrReduced(() -> podReader.read(pod), problem -> podReader.reduced(pod, problem), last);
    }

    /** One bad object costs one object, whatever is bad about it. */
    static Observation wholeOrReduced(
            Supplier<Observation> reader, Function<String, Observation> reducer, @Nullable Observation last) {
        try {
            Observation whole = reader.get();
            boolean fits = whole.equals(last) || Avro.sizeOf(whole.command()) <= Limits.OBJECT_BYTES;
            return fits ? whole : reducer.apply(TOO_LARGE);
        } catch (RuntimeException e) {
            LOG.debug("An object could not be read", e);
            return reducer.apply("Berth failed to read it (" + e.getClass().getSimpleName() + ")");
        }
    }

    static Observation say(
            Consumer<String> warn,
            String object,
            Observation now,
            @Nullable Observation last,
            List<SpecificRecord> commands) {
        if (now.problem() != null && (last == null || !now.problem().equals(last.problem()))) {
            warn.accept(object + ": " + now.problem());
        }
        commands.add(now.command());
        return now;
    }

    private static void sweep(ObjectKind kind, List<String> sorted, List<SpecificRecord> commands) {
        String after = "";
        int from = 0;
        for (; sorted.size() - from > KEYS_PER_SWEEP; from += KEYS_PER_SWEEP) {
            String through = sorted.get(from + KEYS_PER_SWEEP - 1);
            commands.add(new Sweep(kind, after, through, sorted.subList(from, from + KEYS_PER_SWEEP)));
            after = through;
        }
        commands.add(new Sweep(kind, after, null, sorted.subList(from, sorted.size())));
    }

    private static String uid(Observation ofPod) {
        return ((ObservePod) ofPod.command()).getPod().getUid();
    }
}
