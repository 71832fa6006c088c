package dev.berth.core;

import dev.berth.core.place.Shares;
import dev.berth.core.state.Fixtures;
import dev.berth.schemas.AllocatedDevice;
import dev.berth.schemas.ClaimAllocation;
import dev.berth.schemas.ClaimFacts;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.ClaimSpec;
import dev.berth.schemas.ClaimUse;
import dev.berth.schemas.Demand;
import dev.berth.schemas.Device;
import dev.berth.schemas.DeviceClassFacts;
import dev.berth.schemas.DeviceReport;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.NodeTaint;
import dev.berth.schemas.ObserveClaim;
import dev.berth.schemas.ObserveFixture;
import dev.berth.schemas.ObservePool;
import dev.berth.schemas.PodFacts;
import dev.berth.schemas.PoolFacts;
import dev.berth.schemas.Pooled;
import dev.berth.schemas.PooledDevice;
import dev.berth.schemas.RequestPolicy;
import dev.berth.schemas.Want;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Short ways to write pools and claims. */
public final class Pooling {
    public static final String DRIVER = "gpu.nvidia.com";
    public static final ObserveFixture ANY_CLASS =
            new ObserveFixture(new Fixture(Fixtures.classKey("any"), new DeviceClassFacts("any", List.of())));

    private Pooling() {}

    /** Builds a pooled device. Amounts are given in whole units. */
    public static final class Builder {
        private final String id;
        private final Map<String, Object> attributes = new HashMap<>();
        private final Map<String, Long> quantities = new HashMap<>();
        private final Map<String, Long> counters = new HashMap<>();
        private final Map<String, RequestPolicy> policies = new HashMap<>();
        private final List<NodeTaint> taints = new ArrayList<>();
        private boolean shareable;
        private String card = "";

        private Builder(String id) {
            this.id = id;
        }

        public Builder attribute(String name, Object value) {
            attributes.put(name, value);
            return this;
        }

        public Builder quantity(String name, long amount) {
            quantities.put(name, 1000 * amount);
            return this;
        }

        public Builder draws(String counter, long amount) {
            counters.put(counter, 1000 * amount);
            return this;
        }

        public Builder shared(Map<String, RequestPolicy> by) {
            shareable = true;
            policies.putAll(by);
            return this;
        }

        public Builder taint(String key) {
            taints.add(new NodeTaint(key, "", "NoSchedule"));
            return this;
        }

        public Builder card(String uuid) {
            card = uuid;
            return this;
        }

        public Device build() {
            Map<String, Long> capacity =
                    shareable ? Map.of(Capacities.CORES, 100L) : Map.of(Capacities.CORES, 100L, Capacities.SLOTS, 1L);
            return new Device(
                    id,
                    DRIVER,
                    true,
                    Map.of(),
                    capacity,
                    null,
                    List.of(),
                    Map.of(),
                    new Pooled(
                            null,
                            card,
                            attributes,
                            quantities,
                            shareable,
                            policies,
                            counters,
                            taints,
                            false,
                            List.of(),
                            List.of()));
        }
    }

    public static String id(String pool, String name) {
        return DRIVER + "/" + pool + "/" + name;
    }

    public static Builder device(String pool, String name) {
        return new Builder(id(pool, name)).attribute("name", name);
    }

    /** The pool of the node with that name or, if the name is "net", one that all nodes reach. */
    public static ObservePool pool(String name, Map<String, Long> counters, Builder... devices) {
        Map<String, Long> thousandths = new HashMap<>();
        counters.forEach((counter, amount) -> thousandths.put(counter, 1000 * amount));
        boolean roams = name.equals("net");
        return new ObservePool(
                new PoolFacts(
                        DRIVER + "/" + name, roams ? Selections.ALL : Selections.ofNode(name), true, null, thousandths),
                "",
                null,
                Stream.of(devices)
                        .map(device -> new PooledDevice(roams ? "" : name, new DeviceReport(device.build(), Map.of())))
                        .toList());
    }

    public static ObservePool pool(String name, int devices) {
        return pool(
                name,
                Map.of(),
                IntStream.range(0, devices).mapToObj(i -> device(name, "d" + i)).toArray(Builder[]::new));
    }

    /** A null count is all. */
    public static Want want(String name, Integer count, String... selectors) {
        return new Want(name, "any", List.of(selectors), count, false, List.of(), Map.of());
    }

    public static String named(String... names) {
        return "device.attributes['" + DRIVER + "'].name in ['" + String.join("', '", names) + "']";
    }

    public static ObserveClaim claim(String name, ClaimSpec spec) {
        return new ObserveClaim(new ClaimFacts("team/" + name, name + "-uid", "", spec, null), 0L, null);
    }

    public static ObserveClaim claim(String name, Want... requests) {
        return claim(name, new ClaimSpec(Stream.of(requests).map(List::of).toList(), List.of()));
    }

    /** The claim as it is once the binder has written the holding, for those pods. */
    public static ObserveClaim written(ClaimRow row, String... consumers) {
        ClaimHolding holding = row.getHolding();
        return new ObserveClaim(
                row.getClaim(),
                row.getAttempt(),
                new ClaimAllocation(
                        holding.getReach(),
                        holding.getGrants().stream().map(Shares::result).toList(),
                        List.of(consumers)));
    }

    /** The claim as another scheduler has allocated it. */
    public static ObserveClaim allocated(ObserveClaim claim, String node, String device) {
        return new ObserveClaim(
                claim.getClaim(),
                0L,
                new ClaimAllocation(
                        Selections.ofNode(node),
                        List.of(new AllocatedDevice("r", id(node, device), false, null)),
                        List.of("stranger")));
    }

    public static PodFacts podOf(String uid, Demand demand, String... claims) {
        return new PodFacts(
                uid,
                "team",
                uid,
                "berth",
                Instant.EPOCH,
                0,
                Map.of(),
                false,
                demand,
                Stream.of(claims)
                        .map(name -> new ClaimUse("team/" + name, false))
                        .toList(),
                null,
                true,
                true);
    }

    public static PodFacts podOf(String uid, String... claims) {
        return podOf(uid, Model.demand(0), claims);
    }
}
