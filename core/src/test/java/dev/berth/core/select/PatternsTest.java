package dev.berth.core.select;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.FutureTask;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PatternsTest {
    /** Each is repeated until it is refused. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "()",
                "(a?)",
                "(?:a*)",
                "a?",
                "(|a)",
                "\\b",
                "^",
                "a{0}",
                "a{0,1}",
                "a{0,}",
                "a{0,256}",
                "(){1,50}",
                "(a{0,}){50}"
            })
    void theLargestPatternThatIsTakenMatchesOnASmallStack(String piece) throws Exception {
        int times = 1;
        while (times < 100_000 && isTaken(piece.repeat(times + 1 + times / 4))) {
            times += 1 + times / 4;
        }
        String largest = piece.repeat(times);
        FutureTask<Boolean> match =
                new FutureTask<>(() -> Patterns.compile(largest).matcher("node").find());

        new Thread(null, match, "match", 512 * 1024).start();

        assertThat(match.get()).isTrue();
    }

    private static boolean isTaken(String pattern) {
        try {
            return Patterns.compile(pattern) != null;
        } catch (IllegalArgumentException e) {
            return false;
        }
    }
}
