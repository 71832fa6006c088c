/** The ledger's topics and the settings of the Kafka clients that reach them. */
@NullMarked
package dev.berth.ledger;

import org.jspecify.annotations.NullMarked;
