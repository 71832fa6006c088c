package dev.berth.core;

/** The names of device attributes that every dialect fills in the same way. */
public final class Attributes {
    public static final String MODEL = "model";
    public static final String INDEX = "index";
    public static final String NUMA = "numa";
    public static final String MODE = "mode";

    private Attributes() {}
}
