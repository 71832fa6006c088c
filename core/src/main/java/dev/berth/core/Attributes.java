package dev.berth.core;

/** The names of device attributes that every dialect fills in the same way. */
public final class Attributes {
    public static final String MODEL = "model";
    public static final String INDEX = "index";
    public static final String NUMA = "numa";
    public static final String MODE = "mode";

    /** What a rule calls a device's id. */
    public static final String ID = "id";

    /** Of a pooled device. Other dialects use it as the id. */
    public static final String UUID = "uuid";

    /** Present on units of which one container may have only one, as under MPS. */
    public static final String ONE_PER_CONTAINER = "onePerContainer";

    private Attributes() {}
}
