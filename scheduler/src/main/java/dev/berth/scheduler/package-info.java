/** The queue and the placing loop. */
@NullMarked
package dev.berth.scheduler;

import org.jspecify.annotations.NullMarked;
