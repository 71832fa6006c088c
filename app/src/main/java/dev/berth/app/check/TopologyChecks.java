package dev.berth.app.check;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.Fabric;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** HyperNodes make a tree. */
final class TopologyChecks {
    private static final String SWITCHES = "switches";

    private TopologyChecks() {}

    static List<Result> of(Survey survey) {
        ClusterState state = survey.state();
        List<Result> results = new ArrayList<>();
        for (Fabric.Switch each : state.fabric().switches()) {
            String name = each.facts().getName();
            Optional.ofNullable(each.facts().getProblem())
                    .ifPresent(problem -> results.add(Result.fail(
                            SWITCHES, name, problem, "Correct the HyperNode. Until then no gang is confined to it.")));
            Optional.ofNullable(each.fault())
                    .ifPresent(fault -> results.add(Result.note(SWITCHES, name, "it is faulty: " + fault)));
        }
        return state.fabric().switches().isEmpty()
                ? List.of()
                : Result.orPass(results, SWITCHES, "the HyperNodes make a tree");
    }
}
