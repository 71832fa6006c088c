package dev.berth.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.plan.Choice;
import dev.berth.core.plan.Clearing;
import dev.berth.core.plan.Planner;
import dev.berth.core.plan.Victims;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Fixtures;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.GangFacts;
import dev.berth.schemas.HoldRoom;
import dev.berth.schemas.Holding;
import dev.berth.schemas.Membership;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.ObserveFixture;
import dev.berth.schemas.ObserveNode;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.Place;
import dev.berth.schemas.PlaceGang;
import dev.berth.schemas.Placed;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.ReleaseRoom;
import dev.berth.schemas.RoomHeld;
import dev.berth.schemas.SwitchFacts;
import dev.berth.schemas.TopologyRule;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** A ledger with switches, gangs and priorities, and the planner's proposals carried out on it. */
final class Ganging {
    private final TestLedger ledger = new TestLedger();
    private final Planner planner = new Planner(ledger.state());

    TestLedger ledger() {
        return ledger;
    }

    ClusterState state() {
        return ledger.state();
    }

    Planner planner() {
        return planner;
    }

    /** Nodes of that many GPUs each, named after the leaf and numbered from 0. */
    Ganging leaf(String name, String parent, int... gpus) {
        put(name, 1, parent, null);
        for (int i = 0; i < gpus.length; i++) {
            ObserveNode node = Model.countedNode(name + i, gpus[i]);
            NodeFacts facts = new NodeFacts(
                    name + i,
                    Map.of(),
                    List.of(),
                    false,
                    node.getNode().getAllocatable(),
                    true,
                    Map.of(),
                    List.of(),
                    List.of(name, parent),
                    Map.of());
            ledger.ingest(new ObserveNode(facts, node.getInventory(), node.getDevices(), null, Map.of()));
        }
        return this;
    }

    Ganging put(String name, int tier, String parent, String fault) {
        ledger.ingest(new ObserveFixture(
                new Fixture(Fixtures.switchKey(name), new SwitchFacts(name, tier, "", parent, fault, null))));
        return this;
    }

    /** Waiting members, confined to that tier unless it is null. */
    List<PodFacts> gang(String name, int size, int min, int gpus, Integer tier, int priority) {
        ledger.ingest(new ObserveFixture(new Fixture(
                Fixtures.gangKey(name),
                new GangFacts(min, Map.of(), Map.of(), new TopologyRule(true, tier, null), null))));
        return IntStream.range(0, size)
                .mapToObj(rank ->
                        waiting(name + "-" + rank, priority, new Membership(name, "", rank), Model.whole(0, gpus)))
                .toList();
    }

    PodFacts waiting(String name, int priority, Membership member, Ask ask) {
        PodFacts pod = new PodFacts(
                name,
                "team",
                name,
                "berth",
                Instant.EPOCH,
                priority,
                Map.of(),
                false,
                Model.demand(100, ask),
                List.of(),
                member,
                true,
                true);
        ledger.ingest(Model.pending(pod));
        return pod;
    }

    List<Place> proposals(List<Choice> choices) {
        return choices.stream()
                .map(choice -> choice.fit().proposal(state().pod(choice.pod().getUid())))
                .toList();
    }

    /** Places and binds what fits, and returns the nodes by rank. */
    List<String> run(List<PodFacts> unit) {
        List<Choice> choices = planner.place(unit).choices();
        if (!choices.isEmpty()) {
            assertThat(ledger.schedule(new PlaceGang(proposals(choices)))).allMatch(Placed.class::isInstance);
        }
        for (Choice choice : choices) {
            Holding holding = state().pod(choice.pod().getUid()).getHolding();
            ledger.ingest(new ObservePod(
                    choice.pod(),
                    holding.getNode(),
                    holding.getCertainty() == Certainty.NAMED ? holding.getGrants() : null));
        }
        return choices.stream().map(choice -> choice.fit().node().name()).toList();
    }

    /** Has the room held, and returns the victims; or null if there is none to be had. */
    List<String> preempt(List<PodFacts> unit) {
        Clearing clearing = planner.makeRoom(unit, Victims.Means.EVICTION, Set.of());
        if (clearing != null) {
            clearing.displaced().forEach(uid -> ledger.schedule(new ReleaseRoom(uid, "displaced")));
            assertThat(ledger.schedule(new HoldRoom(proposals(clearing.choices()), clearing.leaving(), true)))
                    .isNotEmpty()
                    .allMatch(RoomHeld.class::isInstance);
            assertThat(planner.promisesStand(unit)).isTrue();
        }
        return clearing == null ? null : clearing.leaving();
    }

    void end(List<String> uids) {
        uids.forEach(uid -> ledger.ingest(new EndPod(uid, EndReason.DELETED)));
    }
}
