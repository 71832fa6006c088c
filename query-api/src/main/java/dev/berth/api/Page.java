package dev.berth.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One page of a list.
 *
 * @param next the token that asks for the following page, or null on the last
 */
public record Page<T>(List<T> items, @Nullable String next) {}
