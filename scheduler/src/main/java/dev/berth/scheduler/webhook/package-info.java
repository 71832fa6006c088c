/** The admission webhook that stands in for HAMi's, so that manifests need no edit. It needs no ledger. */
@NullMarked
package dev.berth.scheduler.webhook;

import org.jspecify.annotations.NullMarked;
