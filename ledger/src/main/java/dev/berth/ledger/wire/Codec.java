package dev.berth.ledger.wire;

import dev.berth.ledger.LedgerException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.Schema;
import org.apache.avro.SchemaNormalization;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.specific.SpecificDatumReader;
import org.apache.avro.specific.SpecificRecord;

/** Confluent's wire format for one type: a zero byte, a four-byte schema id, then the Avro body. Thread-safe. */
public final class Codec<T extends SpecificRecord> {
    private static final int HEADER_BYTES = 5;

    private record Written<T>(DatumReader<T> reader, long fingerprint) {}

    private final SchemaCatalog catalog;
    private final Schema schema;
    private final byte[] header;
    private final Map<Integer, Written<T>> byId = new ConcurrentHashMap<>();

    public Codec(SchemaCatalog catalog, Schema schema) {
        this.catalog = catalog;
        this.schema = schema;
        this.header = ByteBuffer.allocate(HEADER_BYTES)
                .put((byte) 0)
                .putInt(catalog.idOf(schema))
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
        DatumReader<T> reader = written(record).reader();
        try {
            return reader.read(
                    null, DecoderFactory.get().binaryDecoder(record, HEADER_BYTES, record.length - HEADER_BYTES, null));
        } catch (IOException | RuntimeException e) {
            throw new LedgerException("a record is not a valid " + schema.getName() + ": " + e, e);
        }
    }

    /** Covers the body and its schema's CRC-64-AVRO fingerprint, but not the id, which differs between registries. */
    public ByteBuffer hash(byte[] record) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            digest.update(ByteBuffer.allocate(Long.BYTES)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putLong(written(record).fingerprint())
                    .array());
            digest.update(record, HEADER_BYTES, record.length - HEADER_BYTES);
            return ByteBuffer.wrap(digest.digest());
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-256", e);
        }
    }

    private Written<T> written(byte[] record) {
        if (record.length < HEADER_BYTES || record[0] != 0) {
            throw new LedgerException("a record is not in Confluent's wire format");
        }
        return byId.computeIfAbsent(ByteBuffer.wrap(record).getInt(1), id -> {
            Schema writer = catalog.schemaOf(id);
            return new Written<>(
                    new SpecificDatumReader<>(writer, schema, Avro.MODEL),
                    SchemaNormalization.parsingFingerprint64(writer));
        });
    }
}
