package dev.berth.core.place;

import dev.berth.core.state.Fixtures;
import dev.berth.schemas.AppFacts;
import dev.berth.schemas.Dependency;
import dev.berth.schemas.PodFacts;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The workloads that a pod of a Diktyo app group depends on.
 *
 * @param costs the key of the fixture with the costs between zones and regions
 */
public record Peers(
        String app,
        List<Dependency> dependencies,
        String costs,
        @Nullable String obstacle) {
    public static final String APP = "appgroup.diktyo.x-k8s.io";
    static final String WORKLOAD = APP + ".workload";

    /** Where Diktyo's own plugin looks. Berth looks in the pod's namespace first. */
    private static final String SHARED_NAMESPACE = "default";

    /** Each takes a count of pods on every node. */
    private static final int DEPENDENCIES_MAX = 64;

    /** Null if the pod depends on nothing. */
    static @Nullable Peers of(Fixtures fixtures, PodFacts pod) {
        String app = pod.getLabels().getOrDefault(APP, "");
        if (app.isEmpty()) {
            return null;
        }
        AppFacts facts =
                fixtures.get(nearest(fixtures, pod, namespace -> Fixtures.appKey(namespace, app)), AppFacts.class);
        if (facts == null) {
            return new Peers(app, List.of(), "", "its AppGroup " + app + " does not exist");
        }
        List<Dependency> dependencies =
                facts.getDependencies().getOrDefault(pod.getLabels().getOrDefault(WORKLOAD, ""), List.of());
        String costs = nearest(fixtures, pod, Fixtures::costsKey);
        String obstacle = fixtures.byKey().containsKey(costs)
                ? null
                : "its AppGroup " + app
                        + " needs the NetworkTopology and weights that --network-costs names, which do not exist";
        if (dependencies.size() > DEPENDENCIES_MAX) {
            return new Peers(
                    app,
                    List.of(),
                    costs,
                    "its workload has over " + DEPENDENCIES_MAX + " dependencies in the AppGroup " + app);
        }
        return dependencies.isEmpty() ? null : new Peers(app, dependencies, costs, obstacle);
    }

    private static String nearest(Fixtures fixtures, PodFacts pod, UnaryOperator<String> keyIn) {
        String own = keyIn.apply(pod.getNamespace());
        return fixtures.byKey().containsKey(own) ? own : keyIn.apply(SHARED_NAMESPACE);
    }
}
