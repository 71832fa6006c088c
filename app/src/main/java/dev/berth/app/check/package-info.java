/** What {@code berth check} expects of a cluster. */
@NullMarked
package dev.berth.app.check;

import org.jspecify.annotations.NullMarked;
