package dev.berth.app.check;

import dev.berth.api.Holder;
import dev.berth.core.decide.StateMachine;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.RowKey;
import dev.berth.ingest.Observer;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.Remit;
import dev.berth.schemas.ClaimEpoch;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.WriterRole;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;

/** A cluster as it is now: its objects, and the state that a new ledger would make of them. */
public record Survey(Mirror mirror, ClusterState state) {
    public static Survey of(Mirror mirror, Remit remit) {
        StateMachine machine = new StateMachine(new ClusterState(), StateMachine.NEVER_SEEN);
        List<Object> commands = new ArrayList<>(List.of(new ClaimEpoch("check", "check")));
        commands.addAll(new Observer(mirror, remit, problem -> {}).fullList());
        machine.handle(
                new CommandBatch("", WriterRole.INGEST, 1L, Instant.now(), commands), new StateMachine.Journal() {
                    @Override
                    public boolean append(List<SpecificRecord> decision) {
                        return true;
                    }

                    @Override
                    public void changed(RowKey row) {}
                });
        return new Survey(mirror, machine.state());
    }

    List<Node> nodes() {
        return sorted(mirror.nodes());
    }

    List<Pod> pods() {
        return sorted(mirror.pods());
    }

    List<ResourceClaim> claims() {
        return sorted(mirror.list(ResourceClaim.class));
    }

    Stream<DeviceState> devices() {
        return state.nodeList().stream()
                .flatMap(node -> node.devices().values().stream())
                .filter(device -> !device.isDuplicate());
    }

    Stream<Holder> holders() {
        return state.nodeList().stream().flatMap(node -> Holder.on(state, node).values().stream());
    }

    private static <T extends HasMetadata> List<T> sorted(List<T> objects) {
        return objects.stream().sorted(Comparator.comparing(Pods::key)).toList();
    }
}
