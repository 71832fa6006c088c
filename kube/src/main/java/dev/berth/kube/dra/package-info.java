/** Dynamic Resource Allocation: slices, classes and claims, read and written. */
@NullMarked
package dev.berth.kube.dra;

import org.jspecify.annotations.NullMarked;
