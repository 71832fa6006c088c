package dev.berth.ledger.wire;

/** The key of a checkpoint chunk. Each checkpoint reuses the keys of the last, so compaction keeps only the newest. */
public record ChunkKey(String cluster, int index) {
    public static ChunkKey parse(String key) {
        int mark = key.lastIndexOf('#');
        return new ChunkKey(key.substring(0, mark), Integer.parseInt(key.substring(mark + 1)));
    }

    @Override
    public String toString() {
        return cluster + "#" + index;
    }
}
