package dev.berth.core.select;

import dev.berth.core.Limits;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** Compiles other people's patterns, which are RE2's and so match in linear time. */
public final class Patterns {
    /** Go refuses repeats that multiply to over 1,000. RE2/J would expand them until the heap is full. */
    private static final long SIZE_MAX = 20_000;

    private static final com.google.re2j.Pattern TOKEN = com.google.re2j.Pattern.compile(
            "(?s)\\\\Q.*?(?:\\\\E|$)|\\\\.|\\[\\^?\\]?(?:\\[:[a-z^]*:\\]|\\\\.|[^\\]])*\\]|\\{(\\d+)(?:,(\\d*))?\\}|.");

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
        Deque<Long> opened = new ArrayDeque<>();
        long size = 0;
        long last = 0;
        for (com.google.re2j.Matcher token = TOKEN.matcher(pattern); token.find(); ) {
            if (token.group(1) != null) {
                long times = Math.max(1, Math.max(count(token.group(1)), count(token.group(2))));
                size += last * (times - 1);
                last *= times;
            } else if (token.group().equals("(")) {
                opened.push(size++);
            } else if (token.group().equals(")") && !opened.isEmpty()) {
                last = size - opened.pop();
            } else {
                size += token.group().startsWith("\\Q") ? token.group().length() : 1;
                last = "*+?".contains(token.group()) ? last : 1;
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
