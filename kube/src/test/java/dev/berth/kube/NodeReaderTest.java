package dev.berth.kube;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.berth.kube.hami.HamiCards;
import dev.berth.kube.health.Position;
import dev.berth.kube.read.NodeReader;
import dev.berth.schemas.Inventory;
import dev.berth.schemas.ObserveNode;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.NodeStatusBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NodeReaderTest {
    private static final String JSON = """
            [{"id":"GPU-b","index":1,"count":10,"devmem":24576,"devcore":100,"type":"A10","mode":"hami-core","devicepairscore":{}},
             {"id":"GPU-a","count":10,"devmem":24576,"devcore":100,"type":"A10","mode":"hami-core","health":true}]""";

    private static ObserveNode read(Map<String, String> annotations, Map<String, String> labels, String count) {
        Node node = new NodeBuilder()
                .withMetadata(new ObjectMetaBuilder()
                        .withName("n")
                        .withAnnotations(annotations)
                        .withLabels(labels)
                        .build())
                .withStatus(new NodeStatusBuilder()
                        .withAllocatable(Map.of(
                                "nvidia.com/gpu",
                                new Quantity(count),
                                "cpu",
                                new Quantity("1500m"),
                                "nvidia.com/gpumem",
                                new Quantity("9")))
                        .build())
                .build();
        return (ObserveNode) new NodeReader(Remit.DEFAULT, new Catalog() {})
                .read(node, Position.NONE)
                .command();
    }

    private static ObserveNode registered(String register) {
        return read(Map.of(HamiCards.REGISTER, register), Map.of(), "0");
    }

    @Test
    void readsJsonWithItsZeroValuesLeftOutAndWithoutNodeCapacity() {
        ObserveNode node = registered(JSON);

        assertThat(node.getNode().getAllocatable()).isEqualTo(Map.of("cpu", 1500L, "nvidia.com/gpu", 0L));
        assertThat(node.getDevices())
                .extracting(
                        card -> card.getDevice().getId(),
                        card -> card.getSignals().get("hami").isEmpty())
                .containsExactly(tuple("GPU-a", true), tuple("GPU-b", false));
        assertThat(node.getDevices().get(0).getDevice().getCapacity())
                .isEqualTo(Map.of("slots", 10L, "memoryMiB", 24576L, "cores", 100L));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "GPU-a,10,24576,100,A10,0,true,0,hami-core:GPU-b,10,24576,100,A10,0,false,1,hami-core:",
                "GPU-b,10,24576,100,A10,0,false,1,hami-core::GPU-a,10,24576,100,A10,0,true:",
                " GPU-a, 10, 24576, 100, A10, 0, TRUE:\r\nGPU-b,10,24576,100,A10,0,False,1,:\r\n"
            })
    void theDelimitedFormMeansTheSameAsJson(String register) {
        assertThat(registered(register)).isEqualTo(registered(JSON));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            [{"id":"a"                       | not valid JSON
            [{"id":"a"}] trailing            | not valid JSON
            []                               | lists 0 cards
            [7]                              | cannot be a card's id
            {"id":"a"}                       | neither a JSON array
            ''                               | neither a JSON array
            [{"id":"a;b"}]                   | cannot be a card's id
            [{"id":"a"},{"id":"a"}]          | twice
            [{"id":"a","devmem":-1}]         | devmem "-1"
            [{"id":"a","devmem":1e30}]       | devmem
            [{"id":"a","health":"yes"}]      | health "yes"
            a,10,24576,100,A10,0,true        | neither a JSON array
            a,10,24576:                      | has 3 fields
            a,ten,24576,100,A10,0,true:      | count "ten"
            """)
    void aMalformedRegisterIsNamedAndNeverCounted(String register, String cause) {
        ObserveNode node = read(Map.of(HamiCards.REGISTER, register), Map.of(), "80");

        assertThat(node.getProblem()).contains(HamiCards.REGISTER, cause);
        assertThat(node.getInventory()).isEqualTo(Inventory.LISTED);
        assertThat(node.getDevices()).isEmpty();
    }

    @Test
    void deeplyNestedJsonIsRefused() {
        assertThat(registered("[".repeat(100_000)).getProblem()).contains("not valid JSON");
    }

    @Test
    void aHandshakeAloneMarksANodeAsHamis() {
        assertThat(read(Map.of("hami.io/node-handshake", "Requesting_"), Map.of(), "80")
                        .getProblem())
                .contains("is missing");
    }

    @Test
    void cordonedAndMigCardsAreKeptButNotGranted() {
        ObserveNode node = read(
                Map.of(HamiCards.REGISTER, "a,1,1,1,A,0,true,0,mig:b,1,1,1,A,0,true:", "hami.io/device-cordon", "x, b"),
                Map.of(),
                "2");

        assertThat(node.getDevices().get(0).getDevice().getUnserved()).contains("MIG");
        assertThat(node.getDevices().get(1).getSignals().get("hami-cordon")).isNotEmpty();
    }

    @Test
    void aCountBecomesUnitsThatNameNoCard() {
        ObserveNode node =
                read(Map.of(), Map.of("nvidia.com/gpu.product", "Tesla-T4", "nvidia.com/gpu.memory", "15360"), "2");

        assertThat(node.getDevices()).hasSize(2).allSatisfy(unit -> {
            assertThat(unit.getDevice().getIdentified()).isFalse();
            assertThat(unit.getDevice().getAttributes()).containsEntry("model", "Tesla-T4");
            assertThat(unit.getDevice().getCapacity()).containsEntry("memoryMiB", 15360L);
        });
    }

    @Test
    void aCountThatTheLabelsContradictOrThatIsPastTheLimitIsNotGranted() {
        assertThat(read(Map.of(), Map.of("nvidia.com/gpu.count", "8"), "80").getProblem())
                .contains("offers 80", "account for 8");
        assertThat(read(Map.of(), Map.of("nvidia.com/gpu.count", "8", "nvidia.com/gpu.replicas", "10"), "80")
                        .getDevices())
                .hasSize(80);
        assertThat(read(Map.of(), Map.of("nvidia.com/gpu.count", "8"), "7").getDevices())
                .hasSize(7);
        assertThat(read(Map.of(), Map.of(), "1G").getProblem()).contains("the limit is 1024");
    }
}
