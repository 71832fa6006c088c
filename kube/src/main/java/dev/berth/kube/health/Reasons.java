package dev.berth.kube.health;

import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Other programs' words about a fault, made short enough to keep for ever. */
final class Reasons {
    static final int CODE_POINTS_MAX = 240;

    private Reasons() {}

    static String of(@Nullable String... parts) {
        String whole = Stream.of(parts)
                .filter(part -> part != null && !part.isBlank())
                .map(String::strip)
                .collect(Collectors.joining(": "));
        return whole.codePointCount(0, whole.length()) <= CODE_POINTS_MAX
                ? whole
                : whole.substring(0, whole.offsetByCodePoints(0, CODE_POINTS_MAX)) + "...";
    }
}
