package dev.berth.core;

import static dev.berth.core.Pooling.device;
import static dev.berth.core.Pooling.want;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.place.Checks;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Outcome;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.place.Shares;
import dev.berth.core.state.Claims;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.core.state.Pools;
import dev.berth.core.state.Transitions;
import dev.berth.schemas.AllocatedDevice;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.ClaimReserved;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.CommandBatch;
import dev.berth.schemas.EndPod;
import dev.berth.schemas.EndReason;
import dev.berth.schemas.ObserveClaim;
import dev.berth.schemas.ObservePool;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.RemoveClaim;
import dev.berth.schemas.Tick;
import dev.berth.schemas.Want;
import dev.berth.schemas.Withdraw;
import dev.berth.schemas.WriterRole;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecord;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Claims under pools that change, rival allocations, and commands that come late. A seed reproduces a failure. */
class ClaimPropertiesTest {
    private static final List<String> POOLS = List.of("n0", "n1", "net");

    private final TestLedger ledger = new TestLedger();
    private final List<CommandBatch> sent = new ArrayList<>();
    private Random random;

    static IntStream seeds() {
        return LedgerPropertiesTest.seeds();
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void noClaimTakesWhatIsNotThereAndAllStatesAgree(int seed) {
        random = new Random(seed);
        ledger.ingest(Model.countedNode("n0", 0), Model.countedNode("n1", 0), Pooling.ANY_CLASS);
        Placer remembering = new Placer(ledger.state());
        for (int step = 0; step < 600; step++) {
            PodRow pod = ledger.state().pod("p" + random.nextInt(8));
            if (pod != null && pod.getHolding() == null && random.nextBoolean()) {
                Shape shape = Shape.of(ledger.state(), pod.getPod());
                Outcome outcome = remembering.place(shape);
                assertThat(outcome).isEqualTo(new Placer(ledger.state()).place(shape));
                if (outcome instanceof Fit fit) {
                    sent.add(ledger.batch(WriterRole.SCHEDULER, fit.proposal(pod)));
                    assertThat(new Checks(ledger.state(), shape)
                                    .verify(
                                            fit.node(),
                                            List.of(),
                                            fit.allotment().picks()))
                            .isInstanceOf(Fit.class);
                }
            }
            if (sent.isEmpty() || random.nextInt(3) > 0) {
                sent.add(anything(pod));
            }
            for (SpecificRecord event : ledger.handle(sent.remove(random.nextInt(sent.size())))) {
                if (event instanceof ClaimReserved reserved) {
                    reserved.getHolding().getGrants().forEach(this::checkRoom);
                }
            }
        }

        assertThat(ledger.log()).hasAtLeastOneElementOfType(ClaimReserved.class);
        ClusterState replayed = new ClusterState();
        ledger.log().forEach(event -> Transitions.apply(replayed, event));
        List<SpecificRecord> rows = ledger.state().rows();
        Collections.shuffle(rows, random);
        assertThat(describe(replayed)).isEqualTo(describe(ledger.state()));
        assertThat(describe(ClusterState.of(rows))).isEqualTo(describe(ledger.state()));
    }

    private CommandBatch anything(PodRow pod) {
        String name = "c" + random.nextInt(8);
        ClaimRow row = ledger.state().claims().named("team/" + name);
        int roll = random.nextInt(10);
        Object command;
        if (roll == 0) {
            command = pool(POOLS.get(random.nextInt(3)));
        } else if (pod == null) {
            command = Model.pending(Pooling.podOf(
                    "p" + random.nextInt(8),
                    Stream.of(name, "c" + random.nextInt(8))
                            .limit(1 + random.nextInt(2))
                            .distinct()
                            .toArray(String[]::new)));
        } else if (row == null) {
            command = Pooling.claim(
                    name,
                    Stream.of(request("x"), request("y"))
                            .limit(1 + random.nextInt(2))
                            .toArray(Want[]::new));
        } else if (roll < 3) {
            return ledger.batch(
                    WriterRole.SCHEDULER, new Withdraw(pod.getPod().getUid(), pod.getAttempt(), 0L, "test"));
        } else {
            command = switch (roll) {
                case 3 -> new EndPod(pod.getPod().getUid(), EndReason.DELETED);
                case 4 -> new RemoveClaim("team/" + name);
                case 5 ->
                    Pooling.allocated(
                            new ObserveClaim(row.getClaim(), 0L, null),
                            POOLS.get(random.nextInt(2)),
                            "d" + random.nextInt(5));
                case 6, 7 -> row.getHolding() == null ? new Tick() : Pooling.written(row);
                default -> new ObserveClaim(row.getClaim(), row.getAttempt() + random.nextInt(2), null);
            };
        }
        return ledger.batch(WriterRole.INGEST, command);
    }

    private Want request(String name) {
        return random.nextBoolean()
                ? want(name, random.nextInt(8) == 0 ? null : 1 + random.nextInt(4) / 3)
                : new Want(
                        name,
                        "any",
                        List.of(),
                        1,
                        random.nextInt(8) == 0,
                        List.of(),
                        Map.of("memory", 1000L * (1 + random.nextInt(8))));
    }

    private ObservePool pool(String name) {
        return Pooling.pool(
                name,
                Map.of("m", 3L + random.nextInt(3)),
                IntStream.range(0, 5)
                        .filter(i -> random.nextInt(6) > 0)
                        .mapToObj(i -> {
                            Pooling.Builder device = device(name, "d" + i).quantity("memory", 10);
                            return i < 2
                                    ? device.draws("m", 2 + i)
                                    : i == 2
                                            ? device.draws("m", 1).shared(Map.of())
                                            : i == 3 ? device.shared(Map.of()) : device;
                        })
                        .toArray(Pooling.Builder[]::new));
    }

    /** Adds the rows up afresh, trusting none of the state's own totals. */
    private void checkRoom(ClaimGrant granted) {
        if (granted.getAmounts().isEmpty()) {
            return;
        }
        List<ClaimGrant> all = ledger.state().claims().all().stream()
                .flatMap(row -> Claims.grantsOf(row).stream())
                .filter(grant -> !grant.getAmounts().isEmpty())
                .toList();
        List<AllocatedDevice> sharers = all.stream()
                .filter(grant -> grant.getDevice().equals(granted.getDevice()))
                .map(Shares::result)
                .toList();
        assertThat(sharers.stream()
                        .mapToLong(each -> each.getConsumed() == null
                                ? 10_000
                                : each.getConsumed().get("memory"))
                        .sum())
                .isLessThanOrEqualTo(10_000);
        if (!granted.getCounters().isEmpty()) {
            String pool = Pools.poolOf(granted.getDevice());
            Map<String, Long> draws = Map.of(pool + "/d0", 2000L, pool + "/d1", 3000L, pool + "/d2", 1000L);
            long drawn = all.stream()
                    .map(ClaimGrant::getDevice)
                    .distinct()
                    .mapToLong(id -> draws.getOrDefault(id, 0L))
                    .sum();
            assertThat(drawn)
                    .isLessThanOrEqualTo(ledger.state()
                            .pools()
                            .named(pool)
                            .facts()
                            .getCounters()
                            .get("m"));
        }
    }

    private static Set<Object> describe(ClusterState state) {
        Set<Object> facts = new HashSet<>(state.rows());
        for (NodeState node : state.nodeList()) {
            facts.add(List.of(node.name(), node.claims()));
            node.devices()
                    .values()
                    .forEach(device -> facts.add(List.of(
                            device.id(),
                            device.used(Capacities.SLOTS),
                            device.quantityLeft("memory"),
                            state.pools().of(device).counterLeft("m"),
                            state.pools().of(device).hasUnknownHolder())));
        }
        state.claims().all().stream()
                .map(row -> row.getClaim().getName())
                .forEach(name -> facts.add(List.of(
                        name, state.claims().holdersOf(name), state.claims().waitersOf(name))));
        return facts;
    }
}
