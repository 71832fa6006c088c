package dev.berth.core.state;

import dev.berth.schemas.Adopted;
import dev.berth.schemas.Bound;
import dev.berth.schemas.ClaimAbandoned;
import dev.berth.schemas.ClaimAllocated;
import dev.berth.schemas.ClaimFacts;
import dev.berth.schemas.ClaimFreed;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimObserved;
import dev.berth.schemas.ClaimRemoved;
import dev.berth.schemas.ClaimReserved;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.ClusterRow;
import dev.berth.schemas.CommandRefused;
import dev.berth.schemas.DeviceObserved;
import dev.berth.schemas.DeviceRemoved;
import dev.berth.schemas.DeviceRow;
import dev.berth.schemas.EpochGranted;
import dev.berth.schemas.FixtureObserved;
import dev.berth.schemas.FixtureRemoved;
import dev.berth.schemas.GapClosed;
import dev.berth.schemas.GapOpened;
import dev.berth.schemas.Holding;
import dev.berth.schemas.NodeObserved;
import dev.berth.schemas.NodeRemoved;
import dev.berth.schemas.NodeRow;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PlacementRejected;
import dev.berth.schemas.PlacementWithdrawn;
import dev.berth.schemas.PodEnded;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodObserved;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.RoomHeld;
import dev.berth.schemas.RoomReleased;
import dev.berth.schemas.SignalCleared;
import dev.berth.schemas.SignalRaised;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** {@code apply(state, event)}: the one way in which the ledger and every follower change state. */
public final class Transitions {
    private Transitions() {}

    /** Returns the key of the row that the event concerns. */
    public static RowKey apply(ClusterState state, Object event) {
        RowKey key = applyToPod(state, event);
        if (key == null) {
            key = applyToClaim(state, event);
        }
        if (key == null) {
            key = applyToInventory(state, event);
        }
        return key == null ? applyToCluster(state, event) : key;
    }

    /** The UID of the pod that the event concerns, if any. */
    public static @Nullable String podOf(Object event) {
        if (event instanceof PodObserved e) {
            return e.getPod().getUid();
        } else if (event instanceof Placed e) {
            return e.getUid();
        } else if (event instanceof Bound e) {
            return e.getUid();
        } else if (event instanceof PodEnded e) {
            return e.getUid();
        } else if (event instanceof Adopted e) {
            return e.getUid();
        } else if (event instanceof PlacementRejected e) {
            return e.getUid();
        }
        if (event instanceof RoomHeld e) {
            return e.getUid();
        } else if (event instanceof RoomReleased e) {
            return e.getUid();
        }
        return event instanceof PlacementWithdrawn e ? e.getUid() : null;
    }

    private static @Nullable RowKey applyToPod(ClusterState state, Object event) {
        String uid = podOf(event);
        if (uid == null) {
            return null;
        }
        PodRow row = state.pod(uid);
        if (event instanceof PodObserved e) {
            return state.put(
                    row == null
                            ? new PodRow(e.getPod(), 0L, null, null)
                            : new PodRow(e.getPod(), row.getAttempt(), row.getHolding(), row.getPromise()));
        }
        PodFacts pod = existing(row, event).getPod();
        long attempt = existing(row, event).getAttempt();
        if (event instanceof Placed e) {
            return state.put(new PodRow(pod, e.getAttempt(), e.getHolding(), null));
        } else if (event instanceof Bound) {
            Holding was = existing(existing(row, event).getHolding(), event);
            Holding bound = new Holding(
                    was.getNode(), was.getGrants(), was.getVolumes(), was.getCertainty(), was.getSince(), true);
            return state.put(new PodRow(pod, attempt, bound, null));
        } else if (event instanceof Adopted e) {
            return state.put(new PodRow(pod, attempt, e.getHolding(), null));
        } else if (event instanceof RoomHeld e) {
            return state.put(new PodRow(pod, e.getAttempt(), null, e.getPromise()));
        } else if (event instanceof RoomReleased) {
            return state.put(new PodRow(pod, attempt, null, null));
        } else if (event instanceof PlacementRejected e) {
            return state.put(
                    new PodRow(pod, e.getAttempt(), null, existing(row, event).getPromise()));
        } else if (event instanceof PlacementWithdrawn e) {
            return state.put(new PodRow(pod, e.getFencedThrough(), null, null));
        }
        return state.remove(RowKey.pod(uid));
    }

    /** The name of the claim that the event concerns, if any. */
    public static @Nullable String claimOf(Object event) {
        if (event instanceof ClaimObserved e) {
            return e.getClaim().getName();
        } else if (event instanceof ClaimReserved e) {
            return e.getClaim();
        } else if (event instanceof ClaimAllocated e) {
            return e.getClaim();
        } else if (event instanceof ClaimAbandoned e) {
            return e.getClaim();
        } else if (event instanceof ClaimFreed e) {
            return e.getClaim();
        }
        return event instanceof ClaimRemoved e ? e.getClaim() : null;
    }

    private static @Nullable RowKey applyToClaim(ClusterState state, Object event) {
        String name = claimOf(event);
        if (name == null) {
            return null;
        }
        ClaimRow row = state.claims().named(name);
        if (event instanceof ClaimObserved e) {
            return state.put(new ClaimRow(e.getClaim(), e.getAttempt(), row == null ? null : row.getHolding()));
        }
        ClaimFacts claim = existing(row, event).getClaim();
        if (event instanceof ClaimReserved e) {
            return state.put(new ClaimRow(claim, e.getAttempt(), e.getHolding()));
        } else if (event instanceof ClaimAllocated e) {
            return state.put(new ClaimRow(claim, e.getAttempt(), e.getHolding()));
        } else if (event instanceof ClaimFreed e) {
            return state.put(new ClaimRow(claim, e.getAttempt(), null));
        } else if (event instanceof ClaimAbandoned) {
            ClaimHolding was = existing(existing(row, event).getHolding(), event);
            ClaimHolding abandoned = new ClaimHolding(
                    was.getNode(),
                    was.getReach(),
                    was.getGrants(),
                    was.getSince(),
                    was.getAllocated(),
                    was.getConsumers(),
                    true);
            return state.put(new ClaimRow(claim, existing(row, event).getAttempt(), abandoned));
        }
        return state.remove(RowKey.claim(name));
    }

    private static @Nullable RowKey applyToInventory(ClusterState state, Object event) {
        if (event instanceof NodeObserved e) {
            NodeState was = state.node(e.getNode().getName());
            Map<String, String> signals = was == null ? Map.of() : was.signals();
            return state.put(new NodeRow(e.getNode().getName(), e.getNode(), e.getLists(), signals, null));
        } else if (event instanceof NodeRemoved e) {
            return e.getRememberedUntil() == null
                    ? state.remove(RowKey.node(e.getName()))
                    : state.put(new NodeRow(e.getName(), null, true, Map.of(), e.getRememberedUntil()));
        } else if (event instanceof DeviceObserved e) {
            DeviceState was = state.device(e.getNode(), e.getDevice().getId());
            Map<String, String> signals = was == null ? Map.of() : was.row().getSignals();
            return state.put(new DeviceRow(e.getNode(), e.getDevice(), signals));
        } else if (event instanceof DeviceRemoved e) {
            return state.remove(RowKey.device(e.getNode(), e.getDevice()));
        } else if (event instanceof SignalRaised e) {
            return signal(state, e.getNode(), e.getDevice(), signals -> signals.put(e.getSource(), e.getReason()));
        } else if (event instanceof SignalCleared e) {
            return signal(state, e.getNode(), e.getDevice(), signals -> signals.remove(e.getSource()));
        }
        return null;
    }

    private static RowKey signal(
            ClusterState state, String node, @Nullable String device, Consumer<Map<String, String>> change) {
        if (device == null) {
            NodeRow row = existing(existing(state.node(node), node).row(), node);
            return state.put(new NodeRow(node, row.getNode(), row.getLists(), changed(row.getSignals(), change), null));
        }
        DeviceRow row = existing(state.device(node, device), device).row();
        return state.put(new DeviceRow(node, row.getDevice(), changed(row.getSignals(), change)));
    }

    private static RowKey applyToCluster(ClusterState state, Object event) {
        ClusterRow was = state.header();
        if (event instanceof EpochGranted e) {
            Map<String, EpochGranted> epochs =
                    changed(was.getEpochs(), map -> map.put(e.getRole().name(), e));
            return state.put(new ClusterRow(e.getClusterUid(), epochs, was.getGap(), was.getSynced()));
        } else if (event instanceof GapOpened e) {
            return state.put(new ClusterRow(was.getClusterUid(), was.getEpochs(), e.getGap(), false));
        } else if (event instanceof GapClosed e) {
            return state.put(new ClusterRow(was.getClusterUid(), was.getEpochs(), e.getGap(), true));
        } else if (event instanceof FixtureObserved e) {
            return state.put(e.getFixture());
        } else if (event instanceof FixtureRemoved e) {
            return state.remove(RowKey.fixture(e.getKey()));
        } else if (event instanceof CommandRefused) {
            return RowKey.CLUSTER;
        }
        throw new IllegalArgumentException("not an event: " + event);
    }

    private static <V> Map<String, V> changed(Map<String, V> map, Consumer<Map<String, V>> change) {
        Map<String, V> copy = new TreeMap<>(map);
        change.accept(copy);
        return copy;
    }

    private static <T> T existing(@Nullable T value, Object subject) {
        if (value == null) {
            throw new IllegalStateException("an event concerns what the state does not hold: " + subject);
        }
        return value;
    }
}
