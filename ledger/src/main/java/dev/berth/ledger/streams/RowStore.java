package dev.berth.ledger.streams;

import dev.berth.core.state.ClusterState;
import dev.berth.core.state.RowKey;
import dev.berth.ledger.wire.Codec;
import dev.berth.schemas.Cursor;
import dev.berth.schemas.StoredRow;
import java.util.ArrayList;
import java.util.List;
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

    private static final String CURSORS = SEPARATOR + "CURSOR" + SEPARATOR;

    record Loaded(ClusterState state, @Nullable Cursor cursor) {}

    private final KeyValueStore<String, byte[]> store;
    private final Codec<StoredRow> codec;
    private final String prefix;
    private final String cursorKey;

    RowStore(KeyValueStore<String, byte[]> store, Codec<StoredRow> codec, String cluster) {
        this.store = store;
        this.codec = codec;
        this.prefix = cluster + SEPARATOR;
        this.cursorKey = CURSORS + cluster;
    }

    /** The names of all clusters that have a cursor. */
    static List<String> clustersIn(KeyValueStore<String, byte[]> store) {
        List<String> clusters = new ArrayList<>();
        try (KeyValueIterator<String, byte[]> cursors = store.prefixScan(CURSORS, new StringSerializer())) {
            cursors.forEachRemaining(cursor -> clusters.add(cursor.key.substring(CURSORS.length())));
        }
        return clusters;
    }

    Loaded load() {
        ClusterState state = new ClusterState();
        try (KeyValueIterator<String, byte[]> rows = store.prefixScan(prefix, new StringSerializer())) {
            rows.forEachRemaining(row -> state.put(codec.decode(row.value).getRow()));
        }
        byte[] cursor = store.get(cursorKey);
        return new Loaded(
                state, cursor == null ? null : (Cursor) codec.decode(cursor).getRow());
    }

    /** In place of whatever rows it has. */
    void replace(ClusterState state) {
        List<String> stale = new ArrayList<>();
        try (KeyValueIterator<String, byte[]> rows = store.prefixScan(prefix, new StringSerializer())) {
            rows.forEachRemaining(row -> stale.add(row.key));
        }
        stale.forEach(key -> store.put(key, null));
        ClusterState keys = new ClusterState();
        state.rows().forEach(row -> put(keys.put(row), row));
    }

    private void put(RowKey key, @Nullable SpecificRecord row) {
        // A put of null deletes, without the read that delete() makes for its result.
        store.put(
                prefix + key.kind() + SEPARATOR + key.name() + SEPARATOR + key.id(),
                row == null ? null : codec.encode(new StoredRow(row)));
    }

    void save(ClusterState state, Set<RowKey> changed, Cursor cursor) {
        changed.forEach(key -> put(key, state.row(key)));
        store.put(cursorKey, codec.encode(new StoredRow(cursor)));
    }
}
