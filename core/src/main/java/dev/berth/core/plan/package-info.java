/** Placement beyond one pod and the room that there is: gangs, preemption, and room saved for the starved. */
@NullMarked
package dev.berth.core.plan;

import org.jspecify.annotations.NullMarked;
