package dev.berth.app;

import dev.berth.kube.ApiServer;
import dev.berth.kube.Leadership;
import dev.berth.kube.Mirror;
import dev.berth.ledger.client.ClusterId;

/** The cluster that a process serves, real or simulated. */
public record Target(ClusterId id, String schedulerName, ApiServer api, Mirror mirror, Leadership leadership) {}
