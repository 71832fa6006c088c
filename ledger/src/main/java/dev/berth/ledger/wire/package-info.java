/** Records as bytes: Avro in Confluent's framing, the schema ids behind it, and the hash chain. */
@NullMarked
package dev.berth.ledger.wire;

import org.jspecify.annotations.NullMarked;
