package dev.berth.kube.read;

import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** What an object says to the ledger, and what is wrong with it, if anything. */
public record Observation(SpecificRecord command, @Nullable String problem) {}
