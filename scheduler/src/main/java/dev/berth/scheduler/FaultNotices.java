package dev.berth.scheduler;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Faults;
import dev.berth.core.state.Fixtures;
import dev.berth.kube.PodEvent;
import dev.berth.schemas.DeviceObserved;
import dev.berth.schemas.FaultSubject;
import dev.berth.schemas.FixtureObserved;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.SignalCleared;
import dev.berth.schemas.SignalRaised;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;

/** Gives each running pod one Event for each fault that touches it. */
final class FaultNotices {
    /** A leaf switch's fault is also one of each of its nodes, under the same source. */
    private record Notice(String uid, String source, String device) {}

    private final ClusterState state;
    private final Reporter reporter;
    private Set<Notice> given = Set.of();
    private boolean stale = true;

    FaultNotices(ClusterState state, Reporter reporter) {
        this.state = state;
        this.reporter = reporter;
    }

    void read(Object event) {
        stale |= event instanceof SignalRaised
                || event instanceof SignalCleared
                || event instanceof DeviceObserved
                || (event instanceof FixtureObserved observed
                        && Fixtures.isOfFabric(observed.getFixture().getKey()));
    }

    void send() {
        if (!stale) {
            return;
        }
        stale = false;
        Set<Notice> due = new HashSet<>();
        for (Faults.Fault fault : Faults.in(state)) {
            for (PodFacts pod : fault.pods()) {
                Notice notice = new Notice(
                        pod.getUid(), fault.source(), fault.subject() == FaultSubject.DEVICE ? fault.name() : "");
                if (due.add(notice) && !given.contains(notice)) {
                    reporter.alert(
                            pod,
                            PodEvent.fault("Its " + fault.subject().name().toLowerCase(Locale.ROOT) + " " + fault.name()
                                    + " has a fault (" + fault.source() + "): " + fault.reason()
                                    + ". The pod is left running."));
                }
            }
        }
        given = due;
    }
}
