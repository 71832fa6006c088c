package dev.berth.core;

import java.util.Set;

/** Who raises a signal. Each clears only its own. */
public final class Sources {
    /** A node's description of its devices cannot be trusted. */
    public static final String INVENTORY = "inventory";

    /** A node's kubelet and device plugin have left a pod waiting. */
    public static final String HAND_OFF = "hand-off";

    public static final String CORDON = "cordon";
    public static final String HAMI_CORDON = "hami-cordon";
    public static final String FLAPPING = "flapping";

    /** Followed by the name of a node condition, of a switch, or of a device taint. */
    public static final String CONDITION = "condition ";

    public static final String SWITCH = "switch ";
    public static final String TAINT = "taint ";

    private Sources() {}

    /** Each report of a node has all of these that are raised. */
    public static boolean isReportedWithNode(String source) {
        return source.startsWith(CONDITION) || source.startsWith(SWITCH);
    }

    /** The others only keep new pods away, and mean nothing to those that run. */
    public static boolean touchesPods(String source) {
        return !Set.of(INVENTORY, HAND_OFF, FLAPPING).contains(source);
    }

    /** It tells of hardware, and is nobody's decision. */
    public static boolean canFlap(String source) {
        return touchesPods(source) && !source.equals(CORDON) && !source.equals(HAMI_CORDON);
    }
}
