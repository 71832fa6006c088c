package dev.berth.core.state;

/** Names one row of a cluster's state. Only a device has both a name (its node's) and an id. */
public record RowKey(Kind kind, String name, String id) {
    public static final RowKey CLUSTER = new RowKey(Kind.CLUSTER, "", "");

    public enum Kind {
        CLUSTER,
        NODE,
        DEVICE,
        POD,
        FIXTURE,
        CLAIM
    }

    public static RowKey node(String name) {
        return new RowKey(Kind.NODE, name, "");
    }

    public static RowKey device(String node, String id) {
        return new RowKey(Kind.DEVICE, node, id);
    }

    public static RowKey fixture(String key) {
        return new RowKey(Kind.FIXTURE, key, "");
    }

    public static RowKey claim(String name) {
        return new RowKey(Kind.CLAIM, name, "");
    }

    public static RowKey pod(String uid) {
        return new RowKey(Kind.POD, uid, "");
    }
}
