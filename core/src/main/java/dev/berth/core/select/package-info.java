/** Device selectors, in the dialect of CEL that Kubernetes gives them. */
@NullMarked
package dev.berth.core.select;

import org.jspecify.annotations.NullMarked;
