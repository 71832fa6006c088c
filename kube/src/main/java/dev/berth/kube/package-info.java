/** What Berth needs of a Kubernetes cluster. The real one and the demo's simulated one both stand behind these types. */
@NullMarked
package dev.berth.kube;

import org.jspecify.annotations.NullMarked;
