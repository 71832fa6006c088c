/** The event log outside Kafka: exports, their verification, and their import. */
@NullMarked
package dev.berth.ledger.archive;

import org.jspecify.annotations.NullMarked;
