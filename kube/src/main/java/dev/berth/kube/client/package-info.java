/** A real cluster, through fabric8. */
@NullMarked
package dev.berth.kube.client;

import org.jspecify.annotations.NullMarked;
