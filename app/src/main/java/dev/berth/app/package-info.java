/** The roles of one process, wired together. */
@NullMarked
package dev.berth.app;

import org.jspecify.annotations.NullMarked;
