/** Kubernetes objects as ledger commands. Only what is read here reaches the log. */
@NullMarked
package dev.berth.kube.read;

import org.jspecify.annotations.NullMarked;
