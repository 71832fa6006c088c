package dev.berth.ledger.archive;

import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.Log;
import dev.berth.ledger.Reading;
import dev.berth.ledger.Topic;
import dev.berth.ledger.wire.Codec;
import dev.berth.schemas.EventBatch;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Reads the committed event log out of Kafka. */
public final class Export {
    private Export() {}

    /** Each cluster's batches in order, up to the present, without those through the sequence numbers given. */
    public static void entries(Log log, Codec<EventBatch> codec, Map<String, Long> after, Consumer<Entry> each) {
        Map<String, Long> skipping = new HashMap<>(after);
        Reading.whole(log.kafka(), Topic.EVENTS, record -> {
            byte[] value = requireNonNullElse(record.value(), new byte[0]);
            Entry entry = new Entry(
                    String.valueOf(record.key()),
                    record.timestamp(),
                    codec.written(value),
                    ByteBuffer.wrap(value).position(Codec.HEADER_BYTES));
            if (skipping.computeIfPresent(
                            entry.cluster(),
                            (cluster, through) -> entry.batch().getFirstSequence() <= through ? through : null)
                    == null) {
                each.accept(entry);
            }
        });
    }
}
