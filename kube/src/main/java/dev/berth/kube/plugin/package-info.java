/** The stock NVIDIA device plugin's dialect: a count, with the kubelet choosing the cards. */
@NullMarked
package dev.berth.kube.plugin;

import org.jspecify.annotations.NullMarked;
