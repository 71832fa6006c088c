package dev.berth.core;

import java.time.Duration;

/** Bounds on what the ledger takes in, each far above what clusters have. */
public final class Limits {
    public static final int DEVICES_PER_NODE = 1024;

    /** Summed over a pod's containers. */
    public static final int DEVICES_PER_POD = 1024;

    /** Choices taken back while fitting one pod's containers on one node. Every node may cost this many. */
    public static final int SEARCH_RETREATS = 100;

    /** What Berth keeps of one Node or Pod, encoded. */
    public static final int OBJECT_BYTES = 200 * 1024;

    /** A row merges at most two decisions and must fit in Kafka's 1 MiB record. */
    public static final int DECISION_BYTES = 480 * 1024;

    /** Ingest ticks this often while its watches are live. */
    public static final Duration TICK = Duration.ofSeconds(5);

    /** Longer than this without a tick is a gap. */
    public static final Duration SILENCE = TICK.multipliedBy(4);

    /** How long a deleted node is remembered to have listed its devices. */
    public static final Duration NODE_MEMORY = Duration.ofDays(1);

    private Limits() {}
}
