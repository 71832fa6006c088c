/** Names and limits that the whole model shares. */
@NullMarked
package dev.berth.core;

import org.jspecify.annotations.NullMarked;
