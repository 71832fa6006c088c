/** The mirror of a cluster as ledger commands, and reconciliation after a gap. */
@NullMarked
package dev.berth.ingest;

import org.jspecify.annotations.NullMarked;
