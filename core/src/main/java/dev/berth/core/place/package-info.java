/** Where a pod fits, and why it does not. The scheduler searches with these checks and the ledger repeats them. */
@NullMarked
package dev.berth.core.place;

import org.jspecify.annotations.NullMarked;
