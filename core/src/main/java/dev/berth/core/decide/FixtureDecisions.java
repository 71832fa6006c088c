package dev.berth.core.decide;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.Fixtures;
import dev.berth.core.state.NodeState;
import dev.berth.core.state.Pool;
import dev.berth.schemas.DeviceRemoved;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.FixtureObserved;
import dev.berth.schemas.FixtureRemoved;
import dev.berth.schemas.ObservePool;
import dev.berth.schemas.PoolFacts;
import dev.berth.schemas.PooledDevice;
import dev.berth.schemas.RemoveFixture;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.avro.specific.SpecificRecord;

/** Fixtures, and the devices of those that are pools. */
final class FixtureDecisions {
    private FixtureDecisions() {}

    static List<SpecificRecord> observe(ClusterState state, Fixture fixture) {
        boolean known = Objects.equals(fixture, state.fixtures().byKey().get(fixture.getKey()));
        return known ? List.of() : List.of(new FixtureObserved(fixture));
    }

    /** A decision for each device, since together they could outgrow a record. None depends on another. */
    static List<List<SpecificRecord>> inSteps(ClusterState state, Object command) {
        return command instanceof ObservePool pool
                ? observe(state, pool)
                : remove(state, ((RemoveFixture) command).getKey());
    }

    private static List<List<SpecificRecord>> observe(ClusterState state, ObservePool report) {
        PoolFacts facts = report.getPool();
        List<List<SpecificRecord>> steps = new ArrayList<>();
        // What cannot be read changes nothing: the last known devices stay, behind the problem.
        if (facts.getProblem() == null) {
            NavigableMap<String, DeviceState> known = devicesOf(state, facts.getName());
            Map<String, DeviceState> unreported = new TreeMap<>(
                    report.getThrough() == null
                            ? known.tailMap(report.getAfter(), false)
                            : known.subMap(report.getAfter(), false, report.getThrough(), true));
            for (PooledDevice each : report.getDevices()) {
                DeviceState was = unreported.remove(each.getReport().getDevice().getId());
                List<SpecificRecord> events = new ArrayList<>();
                if (was != null && !was.node().name().equals(each.getNode())) {
                    events.add(removal(was));
                    was = null;
                }
                NodeState node = state.node(each.getNode());
                NodeDecisions.observeDevice(
                        events, each.getNode(), node == null ? null : node.facts(), was, each.getReport());
                steps.add(events);
            }
            unreported.values().forEach(device -> steps.add(List.of(removal(device))));
        }
        steps.add(observe(state, new Fixture(Fixtures.poolKey(facts.getName()), facts)));
        return steps;
    }

    private static List<List<SpecificRecord>> remove(ClusterState state, String key) {
        List<List<SpecificRecord>> steps = new ArrayList<>();
        String pool = Fixtures.poolOf(key);
        if (pool != null) {
            devicesOf(state, pool).values().forEach(device -> steps.add(List.of(removal(device))));
        }
        if (state.fixtures().byKey().containsKey(key)) {
            steps.add(List.of(new FixtureRemoved(key)));
        }
        return steps;
    }

    private static NavigableMap<String, DeviceState> devicesOf(ClusterState state, String name) {
        Pool pool = state.pools().named(name);
        return pool == null ? Collections.emptyNavigableMap() : pool.devices();
    }

    private static DeviceRemoved removal(DeviceState device) {
        return new DeviceRemoved(device.node().name(), device.id());
    }
}
