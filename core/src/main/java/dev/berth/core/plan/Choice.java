package dev.berth.core.plan;

import dev.berth.core.place.Fit;
import dev.berth.schemas.PodFacts;

/** Where a pod is to go, if the choices before it are made too. */
public record Choice(PodFacts pod, Fit fit) {}
