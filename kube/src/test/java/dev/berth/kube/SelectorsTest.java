package dev.berth.kube;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.core.Selections;
import dev.berth.kube.read.Selectors;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SelectorsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                              | true
            pool=gpu                        | true
            ' pool == gpu , a.b/zone != y ' | true
            a.b/zone in (x, y),!other,pool  | true
            pool notin (gpu)                | false
            pool=                           | false
            !pool                           | false
            """)
    void aSelectorMeansWhatItDoesToKubectl(String text, boolean matches) {
        assertThat(Selections.matches(Selectors.parse(text), Map.of("pool", "gpu", "a.b/zone", "x")::get))
                .isEqualTo(matches);
    }

    @ParameterizedTest
    @ValueSource(strings = {"pool:gpu", "pool in (a", "=gpu", "a=b,", "!a=b", "a b"})
    void anythingElseIsRefused(String text) {
        assertThatThrownBy(() -> Selectors.parse(text)).hasMessageContaining("label selector");
    }
}
