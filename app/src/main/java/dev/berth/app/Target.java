package dev.berth.app;

import dev.berth.kube.ApiServer;
import dev.berth.kube.Leadership;
import dev.berth.kube.Mirror;
import dev.berth.kube.Remit;
import dev.berth.ledger.client.ClusterId;
import dev.berth.schemas.WriterRole;
import java.util.List;

/** The cluster that a process serves, real or simulated. */
public record Target(
        ClusterId id, Remit remit, ApiServer api, Mirror mirror, Leadership leadership, List<WriterRole> roles) {
    boolean observeOnly() {
        return !roles.contains(WriterRole.SCHEDULER);
    }
}
