package dev.berth.core.place;

/** What the whole cluster offers one pod. */
public sealed interface Outcome permits Fit, Explanation {}
