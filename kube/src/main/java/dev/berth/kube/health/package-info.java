/** What a cluster says of its switches, and of faults in them and in its nodes. */
@NullMarked
package dev.berth.kube.health;

import org.jspecify.annotations.NullMarked;
