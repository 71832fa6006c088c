package dev.berth.simulator;

import io.fabric8.kubernetes.api.model.Node;
import org.jspecify.annotations.Nullable;

/** The device plugins that the stand-in can play. HAMi's versions differ in the ways that the methods name. */
public enum Plugin {
    STOCK,

    /** NVIDIA's DRA driver, which publishes a slice and leaves the Node alone. */
    DRA,
    HAMI_2_7,
    HAMI_2_8,
    HAMI_2_9,
    HAMI_2_10;

    /** The node label that names the plugin. The stand-in leaves nodes without it alone. */
    public static final String LABEL = "berth.dev/mock-plugin";

    static @Nullable Plugin of(@Nullable Node node) {
        String name = node == null ? null : node.getMetadata().getLabels().get(LABEL);
        return name == null ? null : valueOf(name);
    }

    public boolean isHami() {
        return compareTo(HAMI_2_7) >= 0;
    }

    boolean registersJson() {
        return this != HAMI_2_7;
    }

    boolean keepsEmptyGroups() {
        return compareTo(HAMI_2_9) >= 0;
    }

    /** With no lock to follow, it may pick a pod that it has served already. */
    boolean fallsBackToServedPods() {
        return compareTo(HAMI_2_9) >= 0;
    }

    /** Earlier versions check once whose lock it is, so a release that retries can remove the next pod's. */
    boolean rechecksLockOwner() {
        return this == HAMI_2_10;
    }
}
