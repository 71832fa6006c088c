package dev.berth.ledger;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntPredicate;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;

/** Reading topics up to the end that they have now. */
public final class Reading {
    private static final Duration POLL = Duration.ofMillis(20);

    private Reading() {}

    /** Waits for a new topic to show in the broker's metadata. */
    public static List<TopicPartition> partitions(Consumer<String, byte[]> reader, String topic) {
        for (int attempt = 0; attempt < 500; attempt++) {
            List<PartitionInfo> found = reader.partitionsFor(topic);
            if (!found.isEmpty()) {
                return found.stream()
                        .map(info -> new TopicPartition(topic, info.partition()))
                        .toList();
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
        throw new LedgerException("the topic " + topic + " does not exist");
    }

    /** Hands over the assigned partitions' records, from the reader's positions to their present ends. */
    public static void toEnd(
            Consumer<String, byte[]> reader, java.util.function.Consumer<ConsumerRecord<String, byte[]>> action) {
        Map<TopicPartition, Long> ends = reader.endOffsets(reader.assignment());
        while (ends.entrySet().stream().anyMatch(end -> reader.position(end.getKey()) < end.getValue())) {
            reader.poll(POLL).forEach(action);
        }
    }

    /** Whether nothing has ever been written to it. */
    public static boolean isEmpty(Kafka kafka, Topic topic) {
        Consumer<String, byte[]> reader = kafka.reader();
        try {
            return reader.endOffsets(partitions(reader, kafka.name(topic))).values().stream()
                    .allMatch(end -> end == 0);
        } finally {
            close(reader);
        }
    }

    public static void whole(
            Kafka kafka, Topic topic, java.util.function.Consumer<ConsumerRecord<String, byte[]>> action) {
        whole(kafka, topic, partition -> true, action);
    }

    public static void whole(
            Kafka kafka,
            Topic topic,
            IntPredicate wanted,
            java.util.function.Consumer<ConsumerRecord<String, byte[]>> action) {
        Consumer<String, byte[]> reader = kafka.reader();
        try {
            reader.assign(partitions(reader, kafka.name(topic)).stream()
                    .filter(each -> wanted.test(each.partition()))
                    .toList());
            reader.seekToBeginning(reader.assignment());
            toEnd(reader, action);
        } finally {
            close(reader);
        }
    }

    /** A plain close would wait out the fetch that the broker is holding. */
    public static void close(Consumer<String, byte[]> reader) {
        reader.close(org.apache.kafka.clients.consumer.CloseOptions.timeout(Duration.ZERO));
    }
}
