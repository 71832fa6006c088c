package dev.berth.kube;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.gang.GangReader;
import dev.berth.kube.gang.GangRef;
import dev.berth.schemas.GangFacts;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GangReaderTest {
    private static final String COUNT = "kueue.x-k8s.io/pod-group-total-count";

    private static Pod pod(String annotations, String owner, String createdAt, String endedAt) {
        String status = endedAt == null
                ? "phase: Pending"
                : "phase: Succeeded, containerStatuses: [{state: {terminated: {finishedAt: '2027-01-01T" + endedAt
                        + ":00Z'}}}]";
        return new KubernetesSerialization()
                .unmarshal("""
                metadata: {name: p, namespace: team, creationTimestamp: '2027-01-01T%s:00Z', labels: {%s: g}, annotations: {%s}, ownerReferences: [{uid: %s, controller: true}]}
                status: {%s}
                """.formatted(createdAt, GangRef.KUEUE_LABEL, annotations, owner, status), Pod.class);
    }

    private static GangFacts read(Pod... pods) {
        return GangReader.read(GangRef.of(pods[0]), List.of(pods), new Catalog() {});
    }

    @ParameterizedTest
    @CsvSource({"same, 01:30, 1", "other, 02:30, 1", "other, 01:30, 0"})
    void aMemberThatSucceededCountsUnlessItIsOfAnEarlierRun(String owner, String endedAt, int done) {
        GangFacts facts =
                read(pod(COUNT + ": '2'", "same", "02:00", null), pod(COUNT + ": '2'", owner, "01:00", endedAt));

        assertThat(facts.getDoneByTask().getOrDefault("", 0)).isEqualTo(done);
    }

    @Test
    void kueuesStatefulSetsAreNotHeldForPodsThatComeOnlyLater() {
        assertThat(read(pod(COUNT + ": '4', kueue.x-k8s.io/pod-group-fast-admission: 'true'", "set", "01:00", null))
                        .getMinMembers())
                .isOne();
    }

    @ParameterizedTest
    @CsvSource({
        "2, 3, and has \"2\" and \"3\"",
        "0, 0, one positive number",
        "'', '', one positive number",
        "4097, 4097, the limit is 4096"
    })
    void aCountThatCannotBeUsedIsNamed(String one, String other, String problem) {
        assertThat(read(
                                pod(COUNT + ": '" + one + "'", "job", "01:00", null),
                                pod(COUNT + ": '" + other + "'", "job", "01:00", null))
                        .getProblem())
                .contains(problem);
    }
}
