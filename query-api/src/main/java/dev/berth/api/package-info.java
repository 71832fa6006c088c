/** The read-only HTTP API. */
@NullMarked
package dev.berth.api;

import org.jspecify.annotations.NullMarked;
