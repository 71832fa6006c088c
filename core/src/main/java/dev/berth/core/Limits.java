package dev.berth.core;

import java.time.Duration;

/** Bounds on what the ledger takes in, each far above what clusters have. */
public final class Limits {
    public static final int DEVICES_PER_NODE = 1024;

    /** Summed over a pod's containers. */
    public static final int DEVICES_PER_POD = 1024;

    /** Choices taken back while fitting one pod's containers on one node. Every node may cost this many. */
    public static final int SEARCH_RETREATS = 100;

    /** Kubernetes' own limits on one claim. */
    public static final int DEVICES_PER_CLAIM = 32;

    public static final int CONSUMERS_PER_CLAIM = 256;

    /** Looks at a device while fitting one pod's claims on one node. A plain claim takes two for each device. */
    public static final int EFFORT_PER_NODE = 25_000;

    /** The same over all nodes, after which other pods get their turn. */
    public static final int EFFORT_PER_TURN = 250_000;

    /** Subexpressions evaluated for one selector on one device. A usual selector takes about ten. */
    public static final int SELECTOR_STEPS = 10_000;

    /** Distinct ones over a pod's claims and their classes, and their length in all. Each must be compiled. */
    public static final int SELECTORS_PER_POD = 128;

    public static final int SELECTOR_CHARS_PER_POD = 64 * 1024;

    /** Groups within groups, in a regular expression. */
    public static final int PATTERN_DEPTH = 100;

    /** What Berth keeps of one object, encoded. */
    public static final int OBJECT_BYTES = 200 * 1024;

    public static final int GANG_MEMBERS = 4096;

    public static final int SWITCH_DEPTH = 16;

    /** Commands, events and rows are packed into records of about this size. */
    public static final int BATCH_BYTES = 480 * 1024;

    /** Room for the largest gang, with eight cards for each member. */
    public static final int DECISION_BYTES = 6 << 20;

    /** A row merges at most two decisions. */
    public static final int RECORD_BYTES = 2 * DECISION_BYTES + BATCH_BYTES;

    /** A fault that begins this often, with less than {@link #FLAP_MEMORY} between the first and the last, is flapping. */
    public static final int FLAP_ONSETS = 4;

    /** Also how long what flaps is held out, from its last fault on. */
    public static final Duration FLAP_MEMORY = Duration.ofMinutes(10);

    /** Ingest ticks this often while its watches are live. */
    public static final Duration TICK = Duration.ofSeconds(5);

    /** Longer than this without a tick is a gap. */
    public static final Duration SILENCE = TICK.multipliedBy(4);

    /** How long a deleted node is remembered to have listed its devices. */
    public static final Duration NODE_MEMORY = Duration.ofDays(1);

    private Limits() {}
}
