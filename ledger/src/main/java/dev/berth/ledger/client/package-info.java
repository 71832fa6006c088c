/** How the other roles reach the ledger: sending commands under an epoch, and following committed events. */
@NullMarked
package dev.berth.ledger.client;

import org.jspecify.annotations.NullMarked;
