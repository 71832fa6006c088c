package dev.berth.core;

import static dev.berth.core.Pooling.allocated;
import static dev.berth.core.Pooling.claim;
import static dev.berth.core.Pooling.device;
import static dev.berth.core.Pooling.named;
import static dev.berth.core.Pooling.podOf;
import static dev.berth.core.Pooling.pool;
import static dev.berth.core.Pooling.want;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.place.Explanation;
import dev.berth.core.place.Fit;
import dev.berth.core.place.Placer;
import dev.berth.core.place.Shape;
import dev.berth.core.state.Claims;
import dev.berth.schemas.AttributeRule;
import dev.berth.schemas.ClaimSpec;
import dev.berth.schemas.ObserveClaim;
import dev.berth.schemas.ObservePool;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PoolFacts;
import dev.berth.schemas.RemoveClaim;
import dev.berth.schemas.RequestPolicy;
import dev.berth.schemas.TaintToleration;
import dev.berth.schemas.Want;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Which devices claims get. Each placement goes through the ledger's own check too. */
class ClaimPlacementTest {
    private static final String NUMA = Pooling.DRIVER + "/numa";

    private final TestLedger ledger = new TestLedger();
    private int pods;

    @BeforeEach
    void addNode() {
        ledger.ingest(Model.countedNode("n", 0), Pooling.ANY_CLASS);
    }

    /** The devices, as request=name, or why the pod waits. */
    private String place(ObserveClaim... claims) {
        ledger.ingest((Object[]) claims);
        return place(podOf(
                "p" + pods++,
                Stream.of(claims)
                        .map(each -> each.getClaim().getName().substring("team/".length()))
                        .toArray(String[]::new)));
    }

    private String place(PodFacts pod) {
        ledger.ingest(Model.pending(pod));
        if (ledger.place(pod) instanceof Explanation explanation) {
            return explanation.message();
        }
        assertThat(ledger.state().pod(pod.getUid()).getHolding())
                .as("%s", ledger.log())
                .isNotNull();
        return ledger.state().claims().of(pod).stream()
                .flatMap(row -> Claims.grantsOf(row).stream())
                .map(grant -> grant.getRequest() + "=" + grant.getDevice().replaceFirst(".*/", ""))
                .collect(Collectors.joining(" "));
    }

    private static Want sized(long amount) {
        return new Want("r", "any", List.of(), 1, false, List.of(), Map.of("memory", 1000 * amount));
    }

    @Test
    void theSearchBacksUpAcrossClaims() {
        ledger.ingest(pool("n", 2));

        assertThat(place(claim("a", want("any", 1)), claim("b", want("fussy", 1, named("d0")))))
                .isEqualTo("any=d1 fussy=d0");
        assertThat(place(claim("c", want("r", 1)))).contains("1 short of free devices for the request r");
    }

    @Test
    void matchAndDistinctRulesBindTheRequestsThatTheyName() {
        ledger.ingest(pool(
                "n",
                Map.of(),
                device("n", "a").attribute("numa", 0L),
                device("n", "b").attribute("numa", "0"),
                device("n", "c").attribute("numa", 1L),
                device("n", "d").attribute("numa", 1L),
                device("n", "e"),
                device("n", "f").attribute("numa", 0L)));
        Function<AttributeRule, ClaimSpec> three =
                rule -> new ClaimSpec(List.of(List.of(want("x", 2)), List.of(want("y", 1))), List.of(rule));

        assertThat(place(claim("all", three.apply(new AttributeRule(List.of(), NUMA, false)))))
                .contains("short of cards with one " + NUMA);
        assertThat(place(claim("some", three.apply(new AttributeRule(List.of("x"), NUMA, false)))))
                .isEqualTo("x=a x=f y=b");
        assertThat(place(claim("apart", three.apply(new AttributeRule(List.of("x"), NUMA, true)))))
                .contains("short of cards that differ in " + NUMA);
    }

    @Test
    void theFirstAlternativeThatAnyNodeCanServeWins() {
        ledger.ingest(pool("n", 1), Model.countedNode("z", 0), pool("z", 4));
        ClaimSpec spec = new ClaimSpec(List.of(List.of(want("r/many", 3), want("r/one", 1))), List.of());

        assertThat(place(claim("a", spec))).isEqualTo("r/many=d0 r/many=d1 r/many=d2");
        assertThat(place(claim("b", spec))).startsWith("r/one=");
    }

    @Test
    void allMeansEveryMatchOfCompletePoolsAndAdminAccessOccupiesNothing() {
        ObservePool whole = pool("n", 2);
        ledger.ingest(new ObservePool(
                new PoolFacts(whole.getPool().getName(), whole.getPool().getReach(), false, null, Map.of()),
                "",
                null,
                whole.getDevices()));
        Want admin = new Want("r", "any", List.of(), null, true, List.of(), Map.of());

        assertThat(place(claim("early", admin))).contains("pool of devices that is incomplete");
        assertThat(place(claim("one", want("r", 1)))).isEqualTo("r=d0");
        ledger.ingest(whole);
        assertThat(place(claim("all", want("r", null)))).contains("short of free devices");
        assertThat(place(claim("admin", admin))).isEqualTo("r=d0 r=d1");
        assertThat(place(claim("rest", want("r", null, named("d1"))))).isEqualTo("r=d1");
        assertThat(place(claim("none", want("r", null, "false")))).contains("short of devices that match");
    }

    @Test
    void aClaimHasAtMost32Devices() {
        ledger.ingest(pool("n", 40));

        assertThat(place(claim("all", want("r", null)))).contains("over 32 devices");
    }

    @Test
    void sharesAreRoundedUpAndAddUp() {
        ledger.ingest(pool(
                "n",
                Map.of(),
                device("n", "a")
                        .quantity("memory", 100)
                        .shared(Map.of("memory", new RequestPolicy(10_000L, List.of(), 10_000L, 60_000L, 20_000L)))));

        assertThat(place(claim("over-the-top", sized(51)))).contains("short of devices that match");
        assertThat(place(claim("fifty", sized(31)))).isEqualTo("r=a");
        assertThat(place(claim("ten", want("r", 1)), claim("thirty", sized(11))))
                .isEqualTo("r=a r=a");
        assertThat(ledger.state().pools().device(Pooling.id("n", "a")).quantityLeft("memory"))
                .isEqualTo(10_000);
        assertThat(place(claim("first", sized(1)), claim("second", sized(1)))).contains("short of free devices");
        assertThat(place(claim("last", sized(1)))).isEqualTo("r=a");
    }

    @Test
    void aDriversOwnCountOfCoresIsWhatADeviceIsSharedBy() {
        ledger.ingest(
                pool("n", Map.of(), device("n", "a").quantity("cores", 128).shared(Map.of())));
        Want half = new Want("r", "any", List.of(), 1, false, List.of(), Map.of("cores", 64_000L));

        assertThat(place(claim("a", half), claim("b", half))).isEqualTo("r=a r=a");
        assertThat(ledger.state().pools().device(Pooling.id("n", "a")).used(Capacities.CORES))
                .isEqualTo(100);
    }

    @Test
    void whatTheSearchFindsAmongDevicesOfNoOneNodeTheLedgerAccepts() {
        ledger.ingest(pool("net", 32));
        String costly = "cel.bind(l, [0, 1, 2, 3, 4, 5, 6, 7, 8], l.all(a, l.all(b, l.all(c, true))))";

        assertThat(place(claim("a", want("r", 32, costly))).split(" ")).hasSize(32);
    }

    @Test
    void aPodMayHaveOnlySoManySelectors() {
        assertThat(place(claim(
                        "a",
                        want(
                                "r",
                                1,
                                IntStream.rangeClosed(0, 128)
                                        .mapToObj(i -> "0 <= " + i)
                                        .toArray(String[]::new)))))
                .contains("over 128 different selectors");
    }

    @Test
    void anExclusiveAllocationOfAShareableDeviceLeavesNoneOfIt() {
        ledger.ingest(
                pool("n", Map.of(), device("n", "a").quantity("memory", 100).shared(Map.of())),
                allocated(claim("theirs"), "n", "a"));

        assertThat(place(claim("ours", sized(1)))).contains("short of free devices");
    }

    @Test
    void countersStayChargedForADeviceThatLeftTheList() {
        Pooling.Builder full = device("n", "full").draws("m", 80);
        Pooling.Builder other = device("n", "half-b").draws("m", 40);
        ledger.ingest(pool("n", Map.of("m", 80L), full, device("n", "half-a").draws("m", 40), other));
        assertThat(place(claim("both", want("x", 1, named("full")), want("y", 1))))
                .contains("without a free partition");
        assertThat(place(claim("a", want("r", 1, named("half-a"))))).isEqualTo("r=half-a");

        ledger.ingest(
                pool("n", Map.of("m", 80L), full, other),
                Pooling.written(ledger.state().claims().named("team/a"), "p1"));

        assertThat(place(claim("b", want("r", 1, named("full"))))).contains("without a free partition");
        assertThat(place(claim("c", want("r", 1)))).isEqualTo("r=half-b");
    }

    @Test
    void aHeldDeviceThatWasNeverListedCouldDrawOnAnyCounter() {
        ledger.ingest(
                pool("n", Map.of("m", 80L), device("n", "half-b").draws("m", 40)),
                allocated(claim("old"), "n", "half-a"));
        assertThat(place(claim("a", want("r", 1)))).contains("without a free partition");

        ledger.ingest(new RemoveClaim("team/old"));
        assertThat(place(claim("b", want("r", 1)))).isEqualTo("r=half-b");
    }

    @Test
    void aTaintKeepsOffAllButThoseThatTolerateIt() {
        ledger.ingest(pool("n", Map.of(), device("n", "a").taint("xid")));

        assertThat(place(claim("a", want("r", 1)))).contains("without the taint xid");
        assertThat(place(claim(
                        "b",
                        new Want(
                                "r",
                                "any",
                                List.of(),
                                1,
                                false,
                                List.of(new TaintToleration("xid", null, "")),
                                Map.of()))))
                .isEqualTo("r=a");
    }

    @Test
    void aSelectorThatFailsIsNotFalse() {
        ledger.ingest(pool("n", Map.of(), device("n", "a"), device("n", "b").attribute("numa", 1L)));
        String selector = "device.attributes['gpu.nvidia.com'].numa == 1";

        assertThat(place(claim(
                        "a", new ClaimSpec(List.of(List.of(want("r/x", 1, selector), want("r/y", 1))), List.of()))))
                .contains("selector fails", "numa");
    }

    @Test
    void aCardThatTwoDialectsDescribeIsHeldThroughOneAtATime() {
        ledger.ingest(
                Model.listedNode("n", 1000, 1000),
                pool(
                        "n",
                        Map.of(),
                        device("n", "d0").card("a"),
                        device("n", "d1").card("b")));

        assertThat(place(Model.pod("share", Model.share(0, 1, 100, 0)))).isEmpty();
        assertThat(place(claim("two", want("r", 2)))).contains("held through another plugin or driver");
        assertThat(place(claim("one", want("r", 1)))).isEqualTo("r=d1");
        assertThat(place(Model.pod("whole", Model.whole(0, 1)))).startsWith("0/1 nodes");
    }

    @Test
    void aCountAndAPoolOnOneNodeShutEachOtherOut() {
        ledger.ingest(
                Model.countedNode("n", 2),
                pool(
                        "n",
                        Map.of(),
                        device("n", "d0").card("a"),
                        device("n", "d1").card("b")),
                claim("own", want("r", 1)));

        assertThat(place(podOf("both", Model.demand(0, Model.whole(0, 1)), "own")))
                .contains("held through another");
        assertThat(place(claim("one", want("r", 1)))).isEqualTo("r=d0");
        assertThat(place(Model.pod("counted", Model.whole(0, 1)))).contains("held through another");
    }

    @Test
    void likeDevicesAreTriedOnceAndAHardSearchStopsAtItsLimit() {
        ledger.ingest(pool(
                "n",
                Map.of(),
                IntStream.range(0, 24)
                        .mapToObj(i -> device("n", "d" + i).attribute("numa", (long) i % 12))
                        .toArray(Pooling.Builder[]::new)));
        IntFunction<List<List<Want>>> singles = count -> IntStream.range(0, count)
                .mapToObj(i -> List.of(want("r" + i, 1)))
                .toList();

        assertThat(place(claim("pigeons", new ClaimSpec(singles.apply(25), List.of()))))
                .contains("short of free devices");
        assertThat(place(claim(
                        "hard", new ClaimSpec(singles.apply(13), List.of(new AttributeRule(List.of(), NUMA, true))))))
                .contains("hit its limit");
    }

    @Test
    void aSearchThatOutlastsItsTurnGoesOnFromThere() {
        for (int node = 10; node < 40; node++) {
            String name = "n" + node;
            int kinds = node == 39 ? 13 : 12;
            ledger.ingest(
                    Model.countedNode(name, 0),
                    pool(
                            name,
                            Map.of(),
                            IntStream.range(0, 24)
                                    .mapToObj(i -> device(name, "d" + i).attribute("numa", (long) i % kinds))
                                    .toArray(Pooling.Builder[]::new)));
        }
        ledger.ingest(claim(
                "hard",
                new ClaimSpec(
                        IntStream.range(0, 13)
                                .mapToObj(i -> List.of(want("r" + i, 1)))
                                .toList(),
                        List.of(new AttributeRule(List.of(), NUMA, true)))));
        Shape shape = Shape.of(ledger.state(), podOf("p", "hard"));
        Placer placer = new Placer(ledger.state());

        // Any change to a pool makes the placer forget its verdicts.
        assertThat(IntStream.range(1, 4)
                        .peek(turn -> ledger.ingest(pool("n", turn)))
                        .mapToObj(turn -> placer.place(shape) instanceof Fit))
                .containsExactly(false, false, true);
    }
}
