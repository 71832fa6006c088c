/** Gangs as Volcano, scheduler-plugins and Kueue declare them, and Diktyo's application groups. */
@NullMarked
package dev.berth.kube.gang;

import org.jspecify.annotations.NullMarked;
