package dev.berth.app.check;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.kube.Unreadable;
import java.io.ByteArrayInputStream;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ManifestsTest {
    private static String read(String text) throws Exception {
        return Manifests.read(new ByteArrayInputStream(text.getBytes(UTF_8)))
                .toString()
                .replace('"', '\'');
    }

    @Test
    void readsYamlAsKubectlDoes() throws Exception {
        assertThat(read("a: &l {x: 0644}\nb: *l\nc: {<<: *l, d: 2027-01-01}\ne: [yes, True, ~, '1']"))
                .isEqualTo("[{'a':{'x':420},'b':{'x':420},'c':{'x':420,'d':'2027-01-01'},'e':[true,true,null,'1']}]");
    }

    @Test
    void readsListsAndJsonWithTabs() throws Exception {
        assertThat(read("{\n\t\"kind\": \"List\",\n\t\"items\": [\n\t\t{\"a\": 1},\n\t\t{\"b\": 2}\n\t]\n}"))
                .isEqualTo("[{'a':1}, {'b':2}]");
    }

    @Test
    void refusesAliasesThatMultiplyOrLoop() {
        String multiplying = IntStream.range(1, 60)
                .mapToObj(i -> "a%d: &a%1$d [*a%d, *a%2$d]\n".formatted(i, i - 1))
                .collect(Collectors.joining("", "a0: &a0 [x]\n", ""));

        assertThatThrownBy(() -> read(multiplying))
                .isInstanceOf(Unreadable.class)
                .hasMessageContaining("over 16 MiB");
        assertThatThrownBy(() -> read("a: &a [*a]")).isInstanceOf(Unreadable.class);
        assertThatThrownBy(() -> read("a: 1\na: 2")).hasMessageContaining("line 2: found duplicate key a");
    }
}
