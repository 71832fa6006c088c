package dev.berth.ledger.streams;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.RowKey;
import dev.berth.ledger.wire.Codec;
import dev.berth.schemas.Cursor;
import dev.berth.schemas.StoredRow;
import java.util.Set;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.KeyValueStore;
import org.jspecify.annotations.Nullable;

/** One cluster's rows in RocksDB: one for each device, node and pod, and the cursor. */
final class RowStore {
    /** Cluster and node names cannot hold it. */
    private static final char SEPARATOR = '\0';

    record Loaded(ClusterState state, @Nullable Cursor cursor) {}

    private final KeyValueStore<String, byte[]> store;
    private final Codec<StoredRow> codec;
    private final String prefix;

    RowStore(KeyValueStore<String, byte[]> store, Codec<StoredRow> codec, String cluster) {
        this.store = store;
        this.codec = codec;
        this.prefix = cluster + SEPARATOR;
    }

    Loaded load() {
        ClusterState state = new ClusterState();
        Cursor cursor = null;
        try (KeyValueIterator<String, byte[]> rows = store.prefixScan(prefix, new StringSerializer())) {
            while (rows.hasNext()) {
                Object row = codec.decode(rows.next().value).getRow();
                if (row instanceof Cursor found) {
                    cursor = found;
                } else {
                    state.put(row);
                }
            }
        }
        return new Loaded(state, cursor);
    }

    void save(ClusterState state, Set<RowKey> changed, Cursor cursor) {
        for (RowKey key : changed) {
            SpecificRecord row = state.row(key);
            // A put of null deletes, without the read that delete() makes for its result.
            store.put(
                    prefix + key.kind() + SEPARATOR + key.name() + SEPARATOR + key.id(),
                    row == null ? null : codec.encode(new StoredRow(row)));
        }
        store.put(prefix + "CURSOR", codec.encode(new StoredRow(cursor)));
    }
}
