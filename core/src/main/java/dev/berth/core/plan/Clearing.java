package dev.berth.core.plan;

import java.util.List;

/**
 * Room that one pod or gang can have, once some pods have left.
 *
 * @param leaving the UIDs of holders
 * @param displaced the UIDs of waiting pods whose promised room it takes
 */
public record Clearing(List<Choice> choices, List<String> leaving, List<String> displaced, boolean evicts) {}
