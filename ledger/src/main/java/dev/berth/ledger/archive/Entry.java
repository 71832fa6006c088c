package dev.berth.ledger.archive;

import dev.berth.ledger.wire.Written;
import dev.berth.schemas.EventBatch;
import java.nio.ByteBuffer;

/** One batch of events as it was first written, which is what its hash covers. */
@SuppressWarnings("ByteBufferBackingArray") // The body is always a wrapped array.
public record Entry(String cluster, long timestamp, Written<EventBatch> schema, ByteBuffer body) {
    public EventBatch batch() {
        return schema.decode(body.array(), body.position());
    }

    public ByteBuffer hash() {
        return schema.hash(body.array(), body.position());
    }
}
