package dev.berth.app.cli;

import dev.berth.app.Failure;
import dev.berth.app.check.Survey;
import dev.berth.core.Attributes;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.kube.ApiException;
import dev.berth.kube.ApiServer;
import dev.berth.kube.Remit;
import dev.berth.kube.Unreadable;
import dev.berth.kube.client.Clients;
import dev.berth.kube.client.HttpApiServer;
import dev.berth.kube.client.InformerMirror;
import dev.berth.kube.health.Cordons;
import dev.berth.schemas.NodeFacts;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** What {@code cordon} and {@code uncordon} share. They write to the cluster, so its RBAC decides who may. */
final class CordonOptions {
    private static final int CONFLICTS_MAX = 5;

    /** Takes the names that a cordon of the device may go by, its usual one first. */
    private record Found(String node, List<String> names) {}

    @Parameters(paramLabel = "DEVICE", description = "As `berth devices` shows it.")
    String device;

    @Option(names = "--node", paramLabel = "NAME", description = "Its node, if several have a device of that name.")
    @Nullable
    String node;

    @Mixin
    ClusterOptions kube;

    @Mixin
    HamiOptions hami;

    /** A null reason lifts the cordon. */
    void set(@Nullable String reason) throws InterruptedException {
        hami.validate();
        try (KubernetesClient client = Clients.connect(kube.config());
                InformerMirror mirror = ClusterOptions.mirror(client)) {
            Remit remit = hami.wholeCluster(client);
            Found found = find(Survey.of(mirror, remit).state(), reason == null);
            write(new HttpApiServer(client, remit.name()), found, reason);
            kube.command
                    .commandLine()
                    .getOut()
                    .println(Output.printable(found.names().get(0) + " on " + found.node()
                            + (reason == null
                                    ? " is not cordoned any more."
                                    : " is cordoned. It takes no new pods, and those on it stay.")));
        }
    }

    /** A cordon outlasts a device that has been taken out, and can still be lifted. */
    private Found find(ClusterState state, boolean lifting) {
        List<Found> found = new ArrayList<>();
        for (NodeState each : state.nodeList().stream()
                .filter(one -> node == null || one.name().equals(node))
                .toList()) {
            List<String> names = each.devices().values().stream()
                    .filter(one -> one.device().getIdentified())
                    .map(one -> Stream.of(one.displayId(), one.id(), one.attribute(Attributes.UUID))
                            .filter(Objects::nonNull)
                            .toList())
                    .filter(own -> own.stream().anyMatch(device::equalsIgnoreCase))
                    .flatMap(List::stream)
                    .distinct()
                    .toList();
            NodeFacts facts = each.facts();
            if (!names.isEmpty() && facts == null) {
                throw new Failure(device + " is on no one node. Keep pods off it with a DeviceTaintRule");
            } else if (!names.isEmpty()
                    || (lifting && facts != null && facts.getCordons().containsKey(device))) {
                found.add(new Found(each.name(), names.isEmpty() ? List.of(device) : names));
            }
        }
        if (found.size() != 1) {
            throw new Failure(
                    found.isEmpty()
                            ? "there is no device " + device + (node == null ? "" : " on " + node)
                                    + ". GPUs that a node only counts have no names: use `kubectl cordon` on the node"
                            : found.size() + " nodes have a device " + device + ". Choose one with --node");
        }
        return found.get(0);
    }

    private static void write(ApiServer api, Found found, @Nullable String reason) {
        for (int conflicts = 0; ; conflicts++) {
            Node live =
                    api.readNode(found.node()).orElseThrow(() -> new Failure("the node " + found.node() + " is gone"));
            try {
                api.patch(
                        live,
                        Cordons.set(
                                live,
                                reason == null ? found.names() : found.names().subList(0, 1),
                                reason));
                return;
            } catch (Unreadable e) {
                throw new Failure("on " + found.node() + ", " + e.getMessage() + ". Correct or remove it", e);
            } catch (ApiException e) {
                if (!e.isConflict() || conflicts == CONFLICTS_MAX) {
                    throw e;
                }
            }
        }
    }
}
