package dev.berth.ledger.wire;

import dev.berth.schemas.EventBatch;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificDatumWriter;
import org.apache.avro.specific.SpecificRecord;
import org.apache.avro.util.ClassSecurityValidator;

/** Avro bodies of the generated types. */
public final class Avro {
    public static final SpecificData MODEL = new SpecificData();

    static {
        // Avro loads no class that a schema names unless told to trust it.
        String generated = EventBatch.class.getPackageName();
        ClassSecurityValidator.setGlobal(ClassSecurityValidator.composite(
                ClassSecurityValidator.getGlobal(),
                type -> type.getPackageName().equals(generated)));
        MODEL.addLogicalTypeConversion(new org.apache.avro.data.TimeConversions.TimestampMillisConversion());
    }

    private Avro() {}

    public static int sizeOf(SpecificRecord record) {
        Counter counter = new Counter();
        write(record, counter);
        return counter.bytes;
    }

    /** Cuts the records into runs of at most that many bytes. A larger record gets a run to itself. */
    public static List<List<Object>> split(List<? extends SpecificRecord> records, int bytesMax) {
        List<List<Object>> runs = new ArrayList<>();
        int room = 0;
        for (SpecificRecord record : records) {
            int size = sizeOf(record) + 1; // and the index of its union branch
            if (size > room) {
                runs.add(new ArrayList<>());
                room = bytesMax;
            }
            runs.get(runs.size() - 1).add(record);
            room -= size;
        }
        return runs;
    }

    static void write(SpecificRecord record, OutputStream out) {
        try {
            BinaryEncoder encoder = EncoderFactory.get().directBinaryEncoder(out, null);
            new SpecificDatumWriter<>(record.getSchema(), MODEL).write(record, encoder);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static final class Counter extends OutputStream {
        private int bytes;

        @Override
        public void write(int oneByte) {
            bytes++;
        }

        @Override
        public void write(byte[] buffer, int offset, int length) {
            bytes += length;
        }
    }
}
