package dev.berth.core;

/** The capacity names that the core gives a meaning to. A device may have others. */
public final class Capacities {
    /** How many containers may share the device. */
    public static final String SLOTS = "slots";

    public static final String MEMORY_MIB = "memoryMiB";

    /** Compute, in percent of a physical card. */
    public static final String CORES = "cores";

    /** How many slices of a partitioned device are taken. */
    public static final String SLICES = "slices";

    /** Held by a claim that has a pooled device to itself. */
    public static final String EXCLUSIVE = "exclusive";

    /** Begins the name under which a share takes of one of a pooled device's own quantities. */
    public static final String QUANTITY = "quantity ";

    public static final long CORES_PER_CARD = 100;

    private Capacities() {}
}
