package dev.berth.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

/** The ledger's topics. Those that are partitioned keep all of a cluster's records under one partition number. */
public enum Topic {
    COMMANDS("commands", true, Keeps.A_WHILE),
    EVENTS("events", true, Keeps.ALL),
    CHECKPOINTS("checkpoints", true, Keeps.LATEST),

    /** Named as Kafka Streams names the changelog of the store. */
    CHANGELOG("ledger-state-changelog", true, Keeps.LATEST),

    HEARTBEATS("heartbeats", false, Keeps.LATEST),
    SCHEMAS("schemas", false, Keeps.ALL),
    DESCRIPTION("description", false, Keeps.ALL),
    SET_ASIDE("set-aside", false, Keeps.A_WHILE);

    enum Keeps {
        ALL,
        LATEST,
        A_WHILE
    }

    private final String suffix;
    private final boolean partitioned;
    private final Keeps keeps;

    Topic(String suffix, boolean partitioned, Keeps keeps) {
        this.suffix = suffix;
        this.partitioned = partitioned;
        this.keeps = keeps;
    }

    /** As Kafka's default partitioner would, for a record whose key is the cluster's name. */
    public static int partitionOf(String cluster, int partitions) {
        return org.apache.kafka.common.utils.Utils.toPositive(
                        org.apache.kafka.common.utils.Utils.murmur2(cluster.getBytes(UTF_8)))
                % partitions;
    }

    String suffix() {
        return suffix;
    }

    boolean isPartitioned() {
        return partitioned;
    }

    Keeps keeps() {
        return keeps;
    }
}
