/** {@code decide(state, command)}: which events a command leads to. Deciding only reads. */
@NullMarked
package dev.berth.core.decide;

import org.jspecify.annotations.NullMarked;
