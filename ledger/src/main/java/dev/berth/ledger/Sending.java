package dev.berth.ledger;

import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.InterruptException;

/** Sending a record and waiting until the broker has it. */
public final class Sending {
    private Sending() {}

    /** Waits through an outage. An interrupt ends the wait with Kafka's unchecked {@link InterruptException}. */
    public static void await(Producer<String, byte[]> producer, ProducerRecord<String, byte[]> record) {
        try {
            producer.send(record).get();
        } catch (ExecutionException e) {
            throw new LedgerException("cannot write to " + record.topic() + ": " + e.getMessage(), e);
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        }
    }
}
