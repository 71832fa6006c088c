package dev.berth.kube;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.kube.health.HyperNodeTree;
import dev.berth.kube.health.Position;
import dev.berth.kube.health.SwitchHealth;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.dataformat.yaml.YAMLMapper;

class SwitchTreeTest {
    private final HyperNodeTree tree = new HyperNodeTree();

    private static GenericKubernetesResource hyperNode(String name, String members, String annotation) {
        GenericKubernetesResource object = new GenericKubernetesResource();
        object.setMetadata(new ObjectMetaBuilder()
                .withName(name)
                .addToAnnotations(SwitchHealth.ANNOTATION, annotation)
                .build());
        object.setAdditionalProperty(
                "spec", new YAMLMapper().readValue("{tier: 1, members: [" + members + "]}", Map.class));
        return object;
    }

    private static String child(String name) {
        return "{type: HyperNode, selector: {exactMatch: {name: " + name + "}}}";
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            exactMatch: {name: worker-31}                                              | true
            exactMatch: {name: worker-3}                                               | false
            regexMatch: {pattern: 'r-3'}                                               | true
            regexMatch: {pattern: '^r-3'}                                              | false
            labelMatch: {matchLabels: {rack: r1}}                                      | true
            labelMatch: {matchExpressions: [{key: rack, operator: NotIn, values: [r1]}]} | false
            labelMatch: {}                                                             | false
            """)
    void selectsAsVolcanoDoesWhicheverComesFirst(String selector, boolean selected) {
        List<GenericKubernetesResource> all = List.of(
                hyperNode("leaf", "{type: Node, selector: {" + selector + "}}", ""),
                hyperNode("top", child("leaf"), ""));
        tree.nodeChanged("worker-31", Map.of("rack", "r1"));
        tree.describe(all);
        Position nodeFirst = tree.positionOf("worker-31");
        tree.nodeChanged("worker-31", null);
        tree.nodeChanged("worker-31", Map.of("rack", "r1"));

        assertThat(tree.positionOf("worker-31")).isEqualTo(nodeFirst);
        assertThat(nodeFirst.switches()).isEqualTo(selected ? List.of("leaf", "top") : List.of());
        assertThat(tree.switches()).allMatch(each -> each.getProblem() == null);
        tree.describe(List.of());
        assertThat(tree.positionOf("worker-31")).isEqualTo(Position.NONE);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            {type: Node}                                                             | just one of
            {type: Node, selector: {regexMatch: {pattern: '('}}}                     | missing closing )
            {type: Node, selector: {regexMatch: {pattern: '(?=a)'}}}                 | cannot be used
            {type: Node, selector: {regexMatch: {pattern: '((a{999}){999}){999}'}}}  | too large
            {type: Node, selector: {regexMatch: {pattern: '(((a?){10}){10}){50}'}}}  | too large
            {type: Node, selector: {labelMatch: {matchExpressions: [{key: a, operator: Near}]}}} | no label selector
            {type: HyperNode, selector: {regexMatch: {pattern: a}}}                  | by exactMatch
            {type: HyperNode, selector: {exactMatch: {name: bad}}}                   | cycle
            """)
    void aBadMemberIsReportedAndTheOthersStillCount(String member, String problem) {
        tree.nodeChanged("n", Map.of());
        tree.describe(List.of(hyperNode("bad", member + ", {type: Node, selector: {exactMatch: {name: n}}}", "")));

        assertThat(tree.switches())
                .singleElement()
                .satisfies(each -> assertThat(each.getProblem()).contains(problem));
        assertThat(tree.positionOf("n").switches()).containsExactly("bad");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '\'', textBlock = """
            a, B                               | a b
            'a;b, '                            | a b
            ["a", {"name": "c", "reason": "x"}] | a c
            ''                                 | ''
            [a                                 | a b c
            a=hot                              | a b c
            """)
    void anAnnotationClosesTheNodesThatItListsOrAllIfItCannotBeRead(String annotation, String closed) {
        Stream.of("a", "b", "c").forEach(node -> tree.nodeChanged(node, Map.of()));
        tree.describe(List.of(hyperNode("leaf", "{type: Node, selector: {regexMatch: {pattern: .}}}", annotation)));

        assertThat(Stream.of("a", "b", "c")
                        .filter(node -> !tree.positionOf(node).faults().isEmpty())
                        .collect(Collectors.joining(" ")))
                .isEqualTo(closed);
    }

    @ParameterizedTest
    @CsvSource({
        "GpuNvlinkWatch, True, true",
        "GpuNvlinkWatch, False, false",
        "AcceleratedHardwareReady, False, true",
        "AcceleratedHardwareReady, True, false",
        "Ready, True, false",
        "GpuWatchdog, True, false"
    })
    void theBuiltInConditionsKnowWhichStatusIsTheFault(String type, String status, boolean faulty) {
        Node node = new NodeBuilder()
                .withNewStatus()
                .addNewCondition()
                .withType(type)
                .withStatus(status)
                .endCondition()
                .endStatus()
                .build();

        assertThat(Policies.DEFAULT.faultConditions().of(node)).hasSize(faulty ? 1 : 0);
    }
}
