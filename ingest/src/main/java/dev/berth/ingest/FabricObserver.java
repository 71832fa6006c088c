package dev.berth.ingest;

import dev.berth.core.state.Fixtures;
import dev.berth.kube.Mirror;
import dev.berth.kube.UntypedKind;
import dev.berth.kube.health.HyperNodeTree;
import dev.berth.kube.health.LabelTree;
import dev.berth.kube.health.Position;
import dev.berth.kube.health.SwitchTree;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.SwitchFacts;
import io.fabric8.kubernetes.api.model.Node;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** Tells the ledger of switches, and knows where each node is among them. HyperNodes, if there are any, outrank labels. */
final class FabricObserver {
    private final Mirror mirror;
    private final Consumer<String> warn;
    private final FixtureDiff told;
    private final HyperNodeTree hyperNodes = new HyperNodeTree();
    private final LabelTree labelled;
    private final Map<String, Map<String, String>> labelsByNode = new HashMap<>();
    private final Map<String, Position> positions = new HashMap<>();
    private Map<String, String> problems = Map.of();

    FabricObserver(Mirror mirror, List<String> topologyLabels, Consumer<String> warn) {
        this.mirror = mirror;
        this.warn = warn;
        this.told = new FixtureDiff(warn);
        this.labelled = new LabelTree(topologyLabels);
    }

    /** Adds to the nodes those whose positions the switches have changed. */
    void read(Map<String, @Nullable Node> nodes, boolean switchesChanged, List<SpecificRecord> commands) {
        if (switchesChanged) {
            hyperNodes.describe(mirror.list(UntypedKind.HYPER_NODE));
        }
        Set<String> relabelled = new HashSet<>();
        nodes.forEach((name, node) -> {
            Map<String, String> labels =
                    node == null ? null : node.getMetadata().getLabels();
            if (!Objects.equals(labels, labelsByNode.get(name))) {
                labelsByNode.compute(name, (same, old) -> labels);
                Stream.of(hyperNodes, labelled).forEach(tree -> tree.nodeChanged(name, labels));
                positions.remove(name);
                relabelled.add(name);
            }
        });
        SwitchTree tree = hyperNodes.isEmpty() ? labelled : hyperNodes;
        for (String name : switchesChanged ? labelsByNode.keySet() : relabelled) {
            Position now = tree.positionOf(name);
            if (labelsByNode.containsKey(name) && !now.equals(positions.put(name, now)) && !nodes.containsKey(name)) {
                nodes.put(name, mirror.node(name));
            }
        }
        if (switchesChanged || !relabelled.isEmpty()) {
            say(tree.switches(), commands);
        }
    }

    /** Returns the switches' keys as fixtures. */
    List<String> listAll(List<Node> nodes, List<SpecificRecord> commands) {
        Map<String, @Nullable Node> all = new HashMap<>();
        labelsByNode.keySet().forEach(name -> all.put(name, null));
        nodes.forEach(node -> all.put(node.getMetadata().getName(), node));
        told.forget();
        read(all, true, commands);
        return told.keys().toList();
    }

    Position positionOf(Node node) {
        return positions.getOrDefault(node.getMetadata().getName(), Position.NONE);
    }

    private void say(Collection<SwitchFacts> switches, List<SpecificRecord> commands) {
        told.replace(
                switches.stream()
                        .map(facts -> new Fixture(Fixtures.switchKey(facts.getName()), facts))
                        .toList(),
                commands);
        Map<String, String> before = problems;
        problems = new HashMap<>();
        for (SwitchFacts each : switches) {
            String problem = each.getProblem();
            if (problem != null
                    && problems.put(each.getName(), problem) == null
                    && !problem.equals(before.get(each.getName()))) {
                warn.accept("HyperNode " + each.getName() + ": " + problem + ". No gang is confined to it");
            }
        }
    }
}
