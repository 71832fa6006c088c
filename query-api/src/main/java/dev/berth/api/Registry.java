package dev.berth.api;

import static java.util.Objects.requireNonNull;

import dev.berth.ledger.wire.SchemaCatalog.Version;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** The read endpoints of Confluent's schema registry, so that its deserializers can read Berth's topics. */
final class Registry {
    static final String PREFIX = "/registry";

    private static final String MEDIA_TYPE = "application/vnd.schemaregistry.v1+json";

    /** In the registry's own form: the first three digits of the code are the HTTP status. */
    static final class Failure extends RuntimeException {
        private static final long serialVersionUID = 1;

        private final int code;

        Failure(int code, String message) {
            super(message, null, false, false);
            this.code = code;
        }

        void send(Context http) {
            http.status(code / 100)
                    .json(Map.of("error_code", code, "message", requireNonNull(getMessage())))
                    .contentType(MEDIA_TYPE);
        }
    }

    private final Supplier<List<Version>> versions;

    Registry(Supplier<List<Version>> versions) {
        this.versions = versions;
    }

    void addTo(RoutesConfig routes) {
        get(routes, "/schemas/types", http -> List.of("AVRO"));
        get(
                routes,
                "/schemas/ids/{id}",
                http -> Map.of("schema", withId(http).get(0).schema()));
        get(
                routes,
                "/schemas/ids/{id}/versions",
                http -> withId(http).stream()
                        .map(found -> Map.of("subject", found.subject(), "version", found.version()))
                        .toList());
        get(
                routes,
                "/subjects",
                http -> versions.get().stream()
                        .map(Version::subject)
                        .distinct()
                        .sorted()
                        .toList());
        get(
                routes,
                "/subjects/{subject}/versions",
                http -> ofSubject(http).stream().map(Version::version).toList());
        get(routes, "/subjects/{subject}/versions/{version}", this::version);
        get(routes, "/config", http -> Map.of("compatibilityLevel", "BACKWARD_TRANSITIVE"));
        get(routes, "/mode", http -> Map.of("mode", "READONLY"));
        // Clients ask this first, and take "none" to mean that subjects are named after topics.
        get(routes, "/associations/resources/{namespace}/{topic}", http -> List.of());
        routes.exception(Failure.class, Failure::send);
    }

    private static void get(RoutesConfig routes, String path, Function<Context, Object> answer) {
        routes.get(PREFIX + path, http -> http.json(answer.apply(http)).contentType(MEDIA_TYPE));
    }

    private List<Version> withId(Context http) {
        String id = http.pathParam("id");
        return find(found -> Integer.toString(found.id()).equals(id), 40403, "Schema not found");
    }

    private List<Version> ofSubject(Context http) {
        String subject = http.pathParam("subject");
        return find(found -> found.subject().equals(subject), 40401, "Subject not found");
    }

    private Version version(Context http) {
        List<Version> all = ofSubject(http);
        String wanted = http.pathParam("version");
        if (wanted.equals("latest") || wanted.equals("-1")) {
            return all.get(all.size() - 1);
        }
        if (!wanted.matches("[1-9]\\d{0,8}")) {
            throw new Failure(42202, "The version must be a positive number or \"latest\"");
        }
        if (Integer.parseInt(wanted) > all.size()) {
            throw new Failure(40402, "Version not found");
        }
        return all.get(Integer.parseInt(wanted) - 1);
    }

    private List<Version> find(Predicate<Version> wanted, int code, String message) {
        List<Version> found = versions.get().stream().filter(wanted).toList();
        if (found.isEmpty()) {
            throw new Failure(code, message);
        }
        return found;
    }
}
