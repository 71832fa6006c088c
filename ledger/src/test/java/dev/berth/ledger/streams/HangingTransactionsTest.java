package dev.berth.ledger.streams;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.apache.kafka.clients.admin.AbortTransactionSpec;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HangingTransactionsTest {
    @ParameterizedTest
    @CsvSource({
        "berth.events, 89, false",
        "berth.events, 90, true",
        "berth.ledger-state-changelog, 90, true",
        "__consumer_offsets, 90, false"
    })
    void onlyALedgersRecordsThatMayHaveBeenCommittedElsewhereCannotBeAborted(
            String topic, int newestEpoch, boolean torn) {
        AbortTransactionSpec open = new AbortTransactionSpec(new TopicPartition(topic, 0), 8, (short) 89, 0);

        assertThat(HangingTransactions.isTorn(open, Map.of(8L, newestEpoch))).isEqualTo(torn);
    }
}
