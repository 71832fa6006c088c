package dev.berth.scheduler.bind;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PaceTest {
    private final Pace pace = new Pace();

    private void finish(int handOffs, Duration each) {
        IntStream.range(0, handOffs).forEach(i -> pace.finishedAfter(each));
    }

    @Test
    void oneSlowNodeChangesNothing() {
        finish(1, Duration.ofSeconds(19));

        assertThat(pace.patience()).isEqualTo(Duration.ofSeconds(20));
    }

    @Test
    void whenEveryNodeIsSlowPatienceGrowsAndThenShrinksAgain() {
        finish(200, Duration.ofSeconds(15));
        assertThat(pace.patience()).isBetween(Duration.ofSeconds(70), Duration.ofSeconds(75));

        finish(200, Duration.ofMillis(30));
        assertThat(pace.patience()).isEqualTo(Duration.ofSeconds(20));
    }
}
