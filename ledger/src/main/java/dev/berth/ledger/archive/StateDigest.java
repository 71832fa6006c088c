package dev.berth.ledger.archive;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.ledger.wire.Sha256;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** A hash of rows that depends on neither their order nor that of any map in them. */
public final class StateDigest {
    private StateDigest() {}

    public static String of(List<SpecificRecord> rows) {
        MessageDigest all = Sha256.digest();
        rows.stream()
                .map(row -> {
                    MessageDigest one = Sha256.digest();
                    add(one, row);
                    return ByteBuffer.wrap(one.digest());
                })
                .sorted()
                .forEach(all::update);
        return HexFormat.of().formatHex(all.digest());
    }

    private static void add(MessageDigest digest, @Nullable Object value) {
        if (value instanceof SpecificRecord record) {
            add(digest, record.getSchema().getName());
            record.getSchema().getFields().forEach(field -> add(digest, record.get(field.pos())));
        } else if (value instanceof Map<?, ?> map) {
            add(
                    digest,
                    map.entrySet().stream()
                            .sorted(Comparator.comparing(entry -> entry.getKey().toString()))
                            .map(entry -> Arrays.asList(entry.getKey(), entry.getValue()))
                            .toList());
        } else if (value instanceof Collection<?> items) {
            add(digest, items.size());
            items.forEach(item -> add(digest, item));
        } else {
            digest.update((value == null ? "-" : value.toString().length() + ":" + value).getBytes(UTF_8));
        }
    }
}
