/** HAMi's dialect: cards in a node annotation, shares in container limits, and decisions in pod annotations. */
@NullMarked
package dev.berth.kube.hami;

import org.jspecify.annotations.NullMarked;
