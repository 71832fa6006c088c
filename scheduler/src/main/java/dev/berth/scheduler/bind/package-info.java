/** Carries out committed placements in the API server. Kafka's guarantees end here, so every step is safe to repeat. */
@NullMarked
package dev.berth.scheduler.bind;

import org.jspecify.annotations.NullMarked;
