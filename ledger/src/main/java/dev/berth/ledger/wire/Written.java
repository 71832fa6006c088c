package dev.berth.ledger.wire;

import dev.berth.ledger.LedgerException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.MessageDigest;
import org.apache.avro.Schema;
import org.apache.avro.SchemaNormalization;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.specific.SpecificDatumReader;
import org.apache.avro.specific.SpecificRecord;

/** Reads bodies that were written with one version of a schema. Thread-safe. */
public final class Written<T extends SpecificRecord> {
    private final String text;
    private final String name;
    private final long fingerprint;
    private final DatumReader<T> reader;

    public Written(String text, Schema current) {
        Schema writer = new Schema.Parser().parse(text);
        this.text = text;
        this.name = current.getName();
        this.fingerprint = SchemaNormalization.parsingFingerprint64(writer);
        this.reader = new SpecificDatumReader<>(writer, current, Avro.MODEL);
    }

    public String text() {
        return text;
    }

    /** CRC-64-AVRO. */
    public long fingerprint() {
        return fingerprint;
    }

    public T decode(byte[] bytes, int from) {
        try {
            return reader.read(null, DecoderFactory.get().binaryDecoder(bytes, from, bytes.length - from, null));
        } catch (IOException | RuntimeException e) {
            throw new LedgerException("a record is no " + name + " that this version of Berth can read: " + e, e);
        }
    }

    /** Covers the body and the fingerprint, but no id, as those differ between registries. */
    public ByteBuffer hash(byte[] bytes, int from) {
        MessageDigest digest = Sha256.digest();
        digest.update(ByteBuffer.allocate(Long.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(fingerprint)
                .array());
        digest.update(bytes, from, bytes.length - from);
        return ByteBuffer.wrap(digest.digest());
    }
}
