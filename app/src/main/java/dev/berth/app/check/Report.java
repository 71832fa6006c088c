package dev.berth.app.check;

import dev.berth.kube.Mirror;
import dev.berth.kube.Remit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** All that one run has found. One on a manifest has no {@code nodes}. */
public record Report(@Nullable List<GpuNode> nodes, List<Result> results) {
    private static final int LOOKS = 3;
    private static final Duration BETWEEN_LOOKS = Duration.ofSeconds(1);

    /**
     * What to look at, beyond what is always checked.
     *
     * @param microShift its version, or null on any other distribution
     */
    public record Scope(
            List<String> claims,
            List<String> pods,
            PodCheck.Shell shell,
            @Nullable LedgerCheck ledger,
            @Nullable String microShift) {}

    /** A busy cluster passes through states that would be faults if they lasted, so a finding must be seen at every look. */
    public static Report of(Mirror mirror, Remit remit, Scope scope) throws InterruptedException {
        Survey survey = Survey.of(mirror, remit);
        List<Result> results = look(survey, scope);
        for (int looks = 1; looks < LOOKS && results.stream().anyMatch(Result::isFinding); looks++) {
            Thread.sleep(BETWEEN_LOOKS.toMillis());
            Set<List<String>> before = results.stream()
                    .filter(Result::isFinding)
                    .map(Report::topic)
                    .collect(Collectors.toSet());
            survey = Survey.of(mirror, remit);
            results = look(survey, scope).stream()
                    .filter(result -> !result.isFinding() || before.contains(topic(result)))
                    .toList();
        }
        List<Result> all = new ArrayList<>(results);
        for (String pod : scope.pods()) {
            all.addAll(new PodCheck(scope.shell(), survey).of(pod));
        }
        return new Report(GpuNode.in(survey), all);
    }

    public long findings() {
        return results.stream().filter(Result::isFinding).count();
    }

    public long gpus() {
        return nodes == null ? 0 : nodes.stream().mapToLong(GpuNode::gpus).sum();
    }

    public String summary() {
        return nodes == null
                ? Result.count(findings(), "finding")
                : Result.count(nodes.size(), "GPU node") + ", " + Result.count(gpus(), "physical GPU") + ", "
                        + Result.count(findings(), "finding");
    }

    private static List<Result> look(Survey survey, Scope scope) {
        List<Result> results = new ArrayList<>(InventoryChecks.of(survey));
        results.addAll(AllocationChecks.of(survey));
        results.addAll(TopologyChecks.of(survey));
        results.addAll(SetUpChecks.of(survey, scope.microShift()));
        scope.claims().forEach(claim -> results.add(AllocationChecks.isAllocated(survey, claim)));
        if (scope.ledger() != null) {
            results.addAll(scope.ledger().against(survey));
        }
        return results;
    }

    private static List<String> topic(Result result) {
        return List.of(result.check(), result.subject());
    }
}
