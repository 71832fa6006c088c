/** GPU-less clusters, for the demo, the tests and the benchmarks. */
@NullMarked
package dev.berth.simulator;

import org.jspecify.annotations.NullMarked;
