package dev.berth.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The filters and paging of one list request. A page ends at a position, so changes in between shift nothing. */
final class ListRequest {
    static final int LIMIT_MAX = 1000;

    private static final int LIMIT_DEFAULT = 500;
    private static final String SEPARATOR = "\0";

    /** An item's place in the order of every list: by cluster, then node, then key on that node. */
    record Position(String cluster, String node, String key) {
        static final Position START = new Position("", "", "");
        static final Comparator<Position> ORDER = Comparator.comparing(Position::cluster)
                .thenComparing(Position::node)
                .thenComparing(Position::key);
    }

    /** An item that is only built if it makes the page. */
    record Match<T>(Position position, Supplier<T> item) {}

    private final Map<String, List<String>> parameters;
    private final int limit;
    private final Position after;

    ListRequest(Map<String, List<String>> parameters, String... filters) {
        this.parameters = parameters;
        List<String> known =
                Stream.concat(Stream.of(filters), Stream.of("limit", "next")).toList();
        parameters.forEach((name, values) -> {
            if (name.equals("at") && get(name) != null) {
                throw Problem.badRequest("at: this version answers for the present only");
            }
            if (!known.contains(name) && !name.equals("at")) {
                throw Problem.badRequest(name + ": no such parameter; this list takes " + String.join(", ", known));
            }
            if (values.size() > 1) {
                throw Problem.badRequest(name + ": given more than once");
            }
        });
        limit = parseLimit(get("limit"));
        after = parseToken(get("next"));
    }

    /** Null for a parameter that is absent or empty. */
    @Nullable
    String get(String name) {
        List<String> values = parameters.getOrDefault(name, List.of());
        return values.isEmpty() || values.get(0).isEmpty() ? null : values.get(0);
    }

    boolean accepts(String filter, String value) {
        return get(filter) == null || value.equals(get(filter));
    }

    Position after() {
        return after;
    }

    /** Takes matches in order, from {@link #after} on, and reads no further than it must. */
    <T> Page<T> page(Stream<Match<T>> matches) {
        List<Match<T>> found = matches.limit(limit + 1L).toList();
        List<T> items =
                found.stream().limit(limit).map(match -> match.item().get()).toList();
        if (found.size() <= limit) {
            return new Page<>(items, null);
        }
        Position last = found.get(limit - 1).position();
        String token = String.join(SEPARATOR, last.cluster(), last.node(), last.key());
        return new Page<>(items, Base64.getUrlEncoder().withoutPadding().encodeToString(token.getBytes(UTF_8)));
    }

    private static int parseLimit(@Nullable String text) {
        if (text == null) {
            return LIMIT_DEFAULT;
        }
        int limit = text.matches("\\d{1,4}") ? Integer.parseInt(text) : 0;
        if (limit < 1 || limit > LIMIT_MAX) {
            throw Problem.badRequest("limit: must be a whole number from 1 to " + LIMIT_MAX);
        }
        return limit;
    }

    private static Position parseToken(@Nullable String token) {
        if (token == null) {
            return Position.START;
        }
        Problem foreign = Problem.badRequest("next: not a token from an earlier page");
        try {
            String[] parts = new String(Base64.getUrlDecoder().decode(token), UTF_8).split(SEPARATOR, -1);
            if (parts.length != 3) {
                throw foreign;
            }
            return new Position(parts[0], parts[1], parts[2]);
        } catch (IllegalArgumentException e) {
            throw foreign;
        }
    }
}
