/** The {@code berth} command. */
@NullMarked
package dev.berth.app.cli;

import org.jspecify.annotations.NullMarked;
