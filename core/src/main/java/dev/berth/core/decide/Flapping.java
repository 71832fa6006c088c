package dev.berth.core.decide;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Limits;
import dev.berth.core.Sources;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.Faults;
import dev.berth.core.state.Fixtures;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.DeviceObserved;
import dev.berth.schemas.FaultHistory;
import dev.berth.schemas.FaultSubject;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.FixtureObserved;
import dev.berth.schemas.FixtureRemoved;
import dev.berth.schemas.SignalCleared;
import dev.berth.schemas.SignalRaised;
import dev.berth.schemas.SwitchFacts;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** Holds out what keeps failing and recovering. Anything else is trusted again the moment it recovers. */
final class Flapping {
    private static final int FORGIVEN_PER_TICK = 1000;

    private Flapping() {}

    /** What the event, which is yet to be applied, turns from sound to faulty, if anything. */
    static Optional<FaultHistory> onset(ClusterState state, SpecificRecord event) {
        if (event instanceof SignalRaised raised && Sources.canFlap(raised.getSource())) {
            String device = raised.getDevice();
            Map<String, String> faults = device == null
                    ? requireNonNull(state.node(raised.getNode())).signals()
                    : requireNonNull(state.device(raised.getNode(), device)).faults();
            return subjectIf(
                    isSound(faults),
                    device == null ? FaultSubject.NODE : FaultSubject.DEVICE,
                    raised.getNode(),
                    requireNonNullElse(device, ""));
        }
        if (event instanceof DeviceObserved observed
                && observed.getDevice().getPooled() != null
                && !observed.getDevice().getPooled().getTaints().isEmpty()) {
            DeviceState was =
                    state.device(observed.getNode(), observed.getDevice().getId());
            return subjectIf(
                    was != null && isSound(was.faults()),
                    FaultSubject.DEVICE,
                    observed.getNode(),
                    observed.getDevice().getId());
        }
        if (event instanceof FixtureObserved observed
                && observed.getFixture().getFacts() instanceof SwitchFacts now
                && now.getFault() != null) {
            SwitchFacts was = state.fixtures().get(observed.getFixture().getKey(), SwitchFacts.class);
            return subjectIf(was == null || was.getFault() == null, FaultSubject.SWITCH, "", now.getName());
        }
        return Optional.empty();
    }

    static List<SpecificRecord> count(ClusterState state, FaultHistory subject, Instant now) {
        FaultHistory known = requireNonNullElse(state.fixtures().get(key(subject), FaultHistory.class), subject);
        List<Instant> onsets = Stream.concat(
                        known.getOnsets().stream().filter(onset -> isRecent(onset, now)), Stream.of(now))
                .toList();
        boolean heldOut = known.getHeldOut() || onsets.size() >= Limits.FLAP_ONSETS;
        List<Instant> kept = onsets.subList(Math.max(0, onsets.size() - Limits.FLAP_ONSETS), onsets.size());
        List<SpecificRecord> events = new ArrayList<>(List.of(remember(subject, kept, heldOut)));
        Map<String, String> signals = signalsOf(state, subject);
        if (heldOut && signals != null && !signals.containsKey(Sources.FLAPPING)) {
            events.add(new SignalRaised(subject.getNode(), deviceOf(subject), Sources.FLAPPING, Faults.FLAPPING));
        }
        return events;
    }

    /** Forgets the histories whose last fault began long enough ago. */
    static List<SpecificRecord> forgive(ClusterState state, Instant now) {
        List<SpecificRecord> events = new ArrayList<>();
        for (FaultHistory history : state.fixtures().faultHistories()) {
            if (events.size() < FORGIVEN_PER_TICK
                    && history.getOnsets().stream().noneMatch(onset -> isRecent(onset, now))) {
                events.add(new FixtureRemoved(key(history)));
                Map<String, String> signals = signalsOf(state, history);
                if (signals != null && signals.containsKey(Sources.FLAPPING)) {
                    events.add(new SignalCleared(history.getNode(), deviceOf(history), Sources.FLAPPING));
                }
            }
        }
        return events;
    }

    /** Null for a switch, and for what is gone. */
    private static @Nullable Map<String, String> signalsOf(ClusterState state, FaultHistory subject) {
        NodeState node = state.node(subject.getNode());
        DeviceState device = state.device(subject.getNode(), subject.getName());
        return switch (subject.getSubject()) {
            case NODE -> node == null || node.facts() == null ? null : node.signals();
            case DEVICE -> device == null ? null : device.row().getSignals();
            case SWITCH -> null;
        };
    }

    private static FixtureObserved remember(FaultHistory subject, List<Instant> onsets, boolean heldOut) {
        return new FixtureObserved(new Fixture(
                key(subject),
                new FaultHistory(subject.getSubject(), subject.getNode(), subject.getName(), onsets, heldOut)));
    }

    private static Optional<FaultHistory> subjectIf(boolean wasSound, FaultSubject subject, String node, String name) {
        return wasSound ? Optional.of(new FaultHistory(subject, node, name, List.of(), false)) : Optional.empty();
    }

    private static boolean isSound(Map<String, String> faults) {
        return faults.keySet().stream().noneMatch(Sources::canFlap);
    }

    private static boolean isRecent(Instant onset, Instant now) {
        return onset.plus(Limits.FLAP_MEMORY).isAfter(now);
    }

    private static @Nullable String deviceOf(FaultHistory subject) {
        return subject.getSubject() == FaultSubject.DEVICE ? subject.getName() : null;
    }

    private static String key(FaultHistory subject) {
        return Fixtures.faultsKey(subject.getSubject(), subject.getNode(), subject.getName());
    }
}
