package dev.berth.core.select;

import dev.berth.core.Limits;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Compiles other people's patterns, which are RE2's and so match in linear time. */
public final class Patterns {
    /** Go refuses repeats that multiply to over 1,000. RE2/J would expand them until the heap is full. */
    private static final long SIZE_MAX = 20_000;

    private static final com.google.re2j.Pattern TOKEN = com.google.re2j.Pattern.compile(
            "(?s)\\\\Q.*?(?:\\\\E|$)|\\\\.|\\[\\^?\\]?(?:\\[:[a-z^]*:\\]|\\\\.|[^\\]])*\\]|\\{(\\d+)(?:,(\\d*))?\\}|.");

    /** RE2/J recurses once for each step that takes no character, so a few thousand of those overflow the stack. */
    private static final int EMPTY_STEP_WEIGHT = 20;

    private static final Set<String> EMPTY_STEPS = Set.of("*", "+", "?", "|", "^", "$", "\\b", "\\B", "\\A", "\\z");

    /** A range is compiled as copies nested that deep, and by recursion too. */
    private static final int RANGE_MAX = 256;

    private Patterns() {}

    /** Throws {@link IllegalArgumentException}, with the reason. */
    public static com.google.re2j.Pattern compile(String pattern) {
        try {
            size(pattern);
            return com.google.re2j.Pattern.compile(pattern);
        } catch (com.google.re2j.PatternSyntaxException e) {
            throw new IllegalArgumentException(e.getDescription(), e);
        }
    }

    /** With its repeats written out. Throws if that is too much to compile. */
    static long size(String pattern) {
        size(pattern, EMPTY_STEP_WEIGHT);
        return size(pattern, 1);
    }

    private static long size(String pattern, int emptyStep) {
        Deque<Long> opened = new ArrayDeque<>();
        long size = 0;
        long last = 0;
        for (com.google.re2j.Matcher token = TOKEN.matcher(pattern); token.find(); ) {
            if (token.group(1) != null) {
                long times = Math.max(1, Math.max(count(token.group(1)), count(token.group(2))));
                if (count(token.group(2)) - count(token.group(1)) > RANGE_MAX) {
                    throw new IllegalArgumentException(
                            "the pattern is too large: a range of repeats spans over " + RANGE_MAX);
                }
                // Each optional copy of an open range is a step of its own, and so is leaving out all of them.
                long whole = (last + (token.group(2) == null ? 0 : 1)) * times
                        + (count(token.group(1)) == 0 ? 2L * emptyStep : 0);
                size += whole - last;
                last = whole;
            } else if (token.group().equals("(")) {
                opened.push(size);
                size += 2L * emptyStep;
            } else if (token.group().equals(")") && !opened.isEmpty()) {
                last = size - opened.pop();
            } else {
                int weight = EMPTY_STEPS.contains(token.group()) ? emptyStep : 1;
                size += token.group().startsWith("\\Q") ? token.group().length() : weight;
                last = "*+?".contains(token.group()) ? last : weight;
            }
            if (size > SIZE_MAX || opened.size() > Limits.PATTERN_DEPTH) {
                throw new IllegalArgumentException("the pattern is too large, with its repeats written out");
            }
        }
        return size;
    }

    private static long count(@Nullable String digits) {
        return digits == null || digits.isEmpty() ? 0 : digits.length() > 6 ? SIZE_MAX : Long.parseLong(digits);
    }
}
