/** The exactly-once Kafka Streams topology that hosts the state machine. */
@NullMarked
package dev.berth.ledger.streams;

import org.jspecify.annotations.NullMarked;
