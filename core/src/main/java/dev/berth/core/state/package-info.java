/** A cluster's state: rows that only events change, and the totals derived from them. */
@NullMarked
package dev.berth.core.state;

import org.jspecify.annotations.NullMarked;
