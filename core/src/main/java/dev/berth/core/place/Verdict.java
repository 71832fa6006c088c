package dev.berth.core.place;

/** What one node offers one pod. */
public sealed interface Verdict permits Fit, Cause {}
