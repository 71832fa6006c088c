package dev.berth.core;

import static dev.berth.core.Model.card;
import static dev.berth.core.Model.countedNode;
import static dev.berth.core.Model.demand;
import static dev.berth.core.Model.facts;
import static dev.berth.core.Model.pending;
import static dev.berth.core.Model.pod;
import static dev.berth.core.Model.running;
import static dev.berth.core.Model.share;
import static dev.berth.core.Model.whole;

import dev.berth.core.place.Fit;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.state.Fixtures;
import dev.berth.schemas.Ask;
import dev.berth.schemas.ClaimEpoch;
import dev.berth.schemas.CloseGap;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.DeviceReport;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.Inventory;
import dev.berth.schemas.ObjectKind;
import dev.berth.schemas.ObserveFixture;
import dev.berth.schemas.ObserveNode;
import dev.berth.schemas.ObservePod;
import dev.berth.schemas.Pick;
import dev.berth.schemas.Place;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.QuotaFacts;
import dev.berth.schemas.QuotaLimit;
import dev.berth.schemas.RemoveNode;
import dev.berth.schemas.Sweep;
import dev.berth.schemas.Tick;
import dev.berth.schemas.Withdraw;
import dev.berth.schemas.WriterRole;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Commands for a few crowded nodes, among them stale, wrong and greedy ones. */
final class RandomCommands {
    private static final int NODES = 3;

    private final Random random;
    private final TestLedger ledger;
    private final List<PodFacts> pods = new ArrayList<>();

    RandomCommands(Random random, TestLedger ledger) {
        this.random = random;
        this.ledger = ledger;
    }

    CommandBatch next() {
        ledger.pass(Duration.ofMillis(random.nextInt(300)));
        int roll = random.nextInt(100);
        if (roll < 40) {
            return ledger.batch(WriterRole.SCHEDULER, roll < 36 ? placement() : withdrawal());
        }
        if (roll == 40) {
            return ledger.batch(WriterRole.values()[random.nextInt(2)], new ClaimEpoch("t" + random.nextInt(), "uid"));
        }
        return ledger.batch(WriterRole.INGEST, observation(roll), new Tick());
    }

    private Object observation(int roll) {
        if (!ledger.state().header().getSynced()) {
            return new CloseGap(ledger.state().header().getGap());
        } else if (roll < 62) {
            pods.add(pod("p" + pods.size(), demand(500L * random.nextInt(4), asks())));
            return pending(pods.get(pods.size() - 1));
        } else if (roll < 72) {
            return bound(anyPod());
        } else if (roll < 86) {
            return new EndPod(anyPod().getUid(), EndReason.DELETED);
        } else if (roll == 97) {
            QuotaLimit limit =
                    new QuotaLimit(Model.GPU, Capacities.MEMORY_MIB, 1000L * (2 + random.nextInt(6)), "memory");
            return new ObserveFixture(
                    new Fixture(Fixtures.quotaKey("team", "q"), new QuotaFacts("team", "q", List.of(limit))));
        } else if (roll < 98) {
            return node();
        } else if (roll == 98) {
            return new RemoveNode(nodeName());
        }
        return new Sweep(ObjectKind.POD, "p1", "p5", List.of(anyPod().getUid()));
    }

    private Ask[] asks() {
        return IntStream.range(0, random.nextInt(5) == 0 ? 2 : 1)
                .mapToObj(container -> random.nextInt(4) == 0
                        ? whole(container, 1 + random.nextInt(2))
                        : share(
                                container,
                                1 + random.nextInt(5) / 4,
                                100L * (1 + random.nextInt(7)),
                                25L * random.nextInt(5)))
                .toArray(Ask[]::new);
    }

    private ObserveNode node() {
        String name = nodeName();
        if (name.equals("n0") || random.nextInt(12) == 0) {
            return countedNode(name, random.nextInt(4));
        }
        List<DeviceReport> cards = Stream.of("a", "b", "c")
                .filter(id -> random.nextInt(10) > 0)
                .map(id -> card(id, random.nextInt(8) == 0 ? 600 : 1000, random.nextInt(8) > 0))
                .toList();
        return new ObserveNode(
                facts(name, 12), Inventory.LISTED, cards, random.nextInt(12) == 0 ? "malformed" : null, Map.of());
    }

    /** Mostly on the node of its reservation; otherwise as another scheduler would have put it, room or not. */
    private ObservePod bound(PodFacts pod) {
        PodRow row = ledger.state().pod(pod.getUid());
        if (row != null && row.getHolding() != null) {
            return running(pod, row.getHolding().getNode(), "a", 1, 0);
        }
        return random.nextInt(10) == 0
                ? new ObservePod(pod, nodeName(), null)
                : running(pod, nodeName(), cardId(), 400, 25);
    }

    private Place placement() {
        PodFacts pod = anyPod();
        PodRow row = ledger.state().pod(pod.getUid());
        long attempt = (row == null ? 0 : row.getAttempt()) + 1;
        if (random.nextBoolean()
                && new Placer(ledger.state()).place(Shape.of(ledger.state(), pod)) instanceof Fit fit) {
            return new Place(
                    pod.getUid(),
                    attempt,
                    fit.node().name(),
                    Fit.picks(pod.getDemand(), fit.grants()),
                    fit.allotment().picks());
        }
        List<List<Pick>> guess = pod.getDemand().getAsks().stream()
                .map(ask -> Stream.generate(() -> new Pick(cardId(), ""))
                        .limit(ask.getCount())
                        .toList())
                .toList();
        return new Place(pod.getUid(), attempt, nodeName(), guess, List.of());
    }

    private Withdraw withdrawal() {
        return new Withdraw(anyPod().getUid(), 1L + random.nextInt(2), 0L, "test");
    }

    private PodFacts anyPod() {
        List<PodRow> known = ledger.state().pods().stream()
                .sorted(Comparator.comparing(row -> row.getPod().getUid()))
                .toList();
        if (!known.isEmpty() && random.nextInt(10) > 0) {
            return known.get(random.nextInt(known.size())).getPod();
        }
        return pods.isEmpty() ? pod("stranger", whole(0, 1)) : pods.get(random.nextInt(pods.size()));
    }

    private String nodeName() {
        return "n" + random.nextInt(NODES);
    }

    private String cardId() {
        return List.of("a", "b", "c", "a", "b", "#1", "#2").get(random.nextInt(7));
    }
}
