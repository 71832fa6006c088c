package dev.berth.ledger.archive;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.LedgerException;
import dev.berth.ledger.wire.Avro;
import dev.berth.ledger.wire.Written;
import dev.berth.schemas.EventBatch;
import dev.berth.schemas.ExportedBatch;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificDatumReader;
import org.apache.avro.specific.SpecificDatumWriter;

/** An Avro container file of {@link ExportedBatch}es. */
public final class Archive {
    private static final String FORMAT_KEY = "berth.format";
    private static final String FORMAT = "1";

    private Archive() {}

    /** Takes whatever feeds it entries. A last record without a cluster tells a whole file from one that was cut. */
    public static void write(OutputStream out, Consumer<Consumer<Entry>> entries) throws IOException {
        org.apache.avro.file.DataFileWriter<ExportedBatch> file = new org.apache.avro.file.DataFileWriter<>(
                new SpecificDatumWriter<ExportedBatch>(ExportedBatch.getClassSchema(), Avro.MODEL));
        file.setCodec(org.apache.avro.file.CodecFactory.deflateCodec(1))
                .setMeta(FORMAT_KEY, FORMAT)
                .create(ExportedBatch.getClassSchema(), out);
        Set<Long> described = new HashSet<>();
        entries.accept(entry -> {
            long fingerprint = entry.schema().fingerprint();
            try {
                file.append(new ExportedBatch(
                        entry.cluster(),
                        entry.timestamp(),
                        fingerprint,
                        described.add(fingerprint) ? entry.schema().text() : null,
                        entry.body().duplicate()));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        file.append(new ExportedBatch("", 0L, 0L, null, ByteBuffer.allocate(0)));
        file.flush();
    }

    /** The name is for messages. */
    public static void read(String name, InputStream in, Consumer<Entry> each) {
        Map<Long, Written<EventBatch>> schemas = new HashMap<>();
        org.apache.avro.file.DataFileStream<ExportedBatch> file = guarded(
                name,
                () -> new org.apache.avro.file.DataFileStream<>(
                        in,
                        new SpecificDatumReader<ExportedBatch>(
                                ExportedBatch.getClassSchema(), ExportedBatch.getClassSchema(), Avro.MODEL)));
        String format = file.getMetaString(FORMAT_KEY);
        if (!FORMAT.equals(format)) {
            throw new LedgerException(name
                    + (format == null
                            ? " is Avro, but no export of Berth's"
                            : " has format " + format + ", and this version of Berth reads format " + FORMAT));
        }
        while (true) {
            ExportedBatch next = guarded(name, () -> {
                if (!file.hasNext()) {
                    throw new EOFException("its end is missing");
                }
                return file.next();
            });
            if (next.getCluster().isEmpty()) {
                return;
            }
            each.accept(guarded(name, () -> {
                if (next.getWriterSchema() != null) {
                    schemas.put(
                            next.getFingerprint(), new Written<>(next.getWriterSchema(), EventBatch.getClassSchema()));
                }
                byte[] body = new byte[next.getBody().remaining()];
                next.getBody().get(body);
                return new Entry(
                        next.getCluster(),
                        next.getTimestamp(),
                        requireNonNull(schemas.get(next.getFingerprint()), "a batch has no schema"),
                        ByteBuffer.wrap(body));
            }));
        }
    }

    public static void read(Path file, Consumer<Entry> each) {
        try (InputStream in = new BufferedInputStream(new FileInputStream(file.toFile()))) {
            read(file.toString(), in, each);
        } catch (IOException e) {
            throw new LedgerException("cannot read " + e.getMessage(), e);
        }
    }

    private static <T> T guarded(String name, Callable<T> step) {
        try {
            return step.call();
        } catch (Exception e) {
            throw new LedgerException(name + " is not an export of Berth's, or is damaged: " + e.getMessage(), e);
        }
    }
}
