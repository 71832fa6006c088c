package dev.berth.ledger.wire;

import dev.berth.ledger.LedgerException;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecord;

/** Confluent's wire format for one type: a zero byte, a four-byte schema id, then the Avro body. Thread-safe. */
public final class Codec<T extends SpecificRecord> {
    public static final int HEADER_BYTES = 5;

    private final SchemaCatalog catalog;
    private final Schema schema;
    private final byte[] header;
    private final Map<Integer, Written<T>> byId = new ConcurrentHashMap<>();

    Codec(SchemaCatalog catalog, String subject, Schema schema) {
        this.catalog = catalog;
        this.schema = schema;
        int id = catalog.idOf(subject, schema.toString());
        this.header = frame(id, new byte[0]);
        byId.put(id, new Written<>(schema.toString(), schema));
    }

    public static byte[] frame(int id, byte[] body) {
        return ByteBuffer.allocate(HEADER_BYTES + body.length)
                .put((byte) 0)
                .putInt(id)
                .put(body)
                .array();
    }

    public byte[] encode(T value) {
        ByteArrayOutputStream out = new ByteArrayOutputStream(512);
        out.writeBytes(header);
        Avro.write(value, out);
        return out.toByteArray();
    }

    /** Reads a record of this or any earlier version of the schema. */
    public T decode(byte[] record) {
        return written(record).decode(record, HEADER_BYTES);
    }

    public ByteBuffer hash(byte[] record) {
        return written(record).hash(record, HEADER_BYTES);
    }

    public Written<T> written(byte[] record) {
        if (record.length < HEADER_BYTES || record[0] != 0) {
            throw new LedgerException("a record is not in Confluent's wire format");
        }
        return byId.computeIfAbsent(ByteBuffer.wrap(record).getInt(1), id -> {
            String text = catalog.schemaOf(id)
                    .orElseThrow(
                            () -> new LedgerException("a record names the schema " + id + ", which is not registered"));
            try {
                return new Written<>(text, schema);
            } catch (AvroRuntimeException e) {
                throw new LedgerException("a record names the schema " + id + ", which is not Avro", e);
            }
        });
    }
}
