package dev.berth.api;

import static java.util.Objects.requireNonNullElse;

import dev.berth.ledger.client.FollowedCluster;
import dev.berth.ledger.client.LedgerClient;
import io.javalin.Javalin;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.HttpResponseException;
import io.javalin.http.HttpStatus;
import io.javalin.json.JavalinJackson3;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.json.JsonMapper;

/** The process's HTTP port. It answers probes from the first moment, and queries once it has been given the ledger. */
public final class QueryServer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(QueryServer.class);
    private static final Set<String> OPEN_TO_ANY_HOST = Set.of("/healthz", "/readyz");
    private static final Pattern LOOPBACK_HOST =
            Pattern.compile("(localhost\\.?|127(\\.\\d{1,3}){3}|\\[::1])(:\\d+)?", Pattern.CASE_INSENSITIVE);

    private static final Map<String, String> INDEX = new TreeMap<>(Map.of(
            "clusters",
            "/api/v1/clusters",
            "devices",
            "/api/v1/devices",
            "allocations",
            "/api/v1/allocations",
            "faults",
            "/api/v1/faults",
            "switches",
            "/api/v1/switches",
            "metrics",
            "/metrics",
            "schemas",
            Registry.PREFIX + "/subjects"));

    private final PrometheusMeterRegistry metrics = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final LedgerMetrics ledgerMetrics = new LedgerMetrics(metrics);
    private final Supplier<Optional<String>> whyNotReady;
    private final Javalin server;
    private volatile @Nullable LedgerClient source;

    /** Throws {@link io.javalin.util.JavalinBindException} if the port cannot be had. */
    public QueryServer(String address, int port, Supplier<Optional<String>> whyNotReady) {
        this.whyNotReady = whyNotReady;
        server = Javalin.create(config -> {
            config.startup.showJavalinBanner = false;
            config.startup.showOldJavalinVersionWarning = false;
            config.jsonMapper(new JavalinJackson3(new JsonMapper(), false));
            addRoutes(config.routes);
        });
        server.start(address, port);
    }

    public int port() {
        return server.port();
    }

    public MeterRegistry metrics() {
        return metrics;
    }

    public void serve(LedgerClient ledger) {
        source = ledger;
        metrics.getPrometheusRegistry().register(new HamiMetrics(ledger.follower()));
    }

    @Override
    public void close() {
        server.stop();
    }

    private void addRoutes(RoutesConfig routes) {
        routes.before(QueryServer::admit);
        routes.get("/", http -> http.json(INDEX));
        routes.get("/healthz", http -> http.result("ok\n"));
        routes.get("/readyz", http -> {
            whyNotReady.get().ifPresent(reason -> {
                throw new Problem(HttpStatus.SERVICE_UNAVAILABLE, reason);
            });
            http.result("ok\n");
        });
        routes.get("/metrics", http -> {
            LedgerClient ledger = source;
            if (ledger != null) {
                ledgerMetrics.refresh(ledger.follower());
            }
            http.contentType("text/plain; version=0.0.4; charset=utf-8").result(metrics.scrape());
        });
        list(routes, "clusters", Queries::clusters);
        list(routes, "devices", Queries::devices);
        list(routes, "allocations", Queries::allocations);
        routes.get("/api/v1/heads", http -> http.json(LogRoutes.heads(source().follower(), http.queryParamMap())));
        routes.get("/api/v1/export", http -> LogRoutes.export(source(), http));
        list(routes, "faults", Queries::faults);
        list(routes, "switches", Queries::switches);
        routes.get(
                "/api/v1/why",
                http -> http.json(source().follower()
                        .read(clusters -> Why.of(clusters, http.queryParamMap()))
                        .get()));
        new Registry(() -> source().log().schemas().versions()).addTo(routes);

        routes.exception(Problem.class, Problem::send);
        routes.exception(
                HttpResponseException.class,
                (e, http) ->
                        new Problem(HttpStatus.forStatus(e.getStatus()), String.valueOf(e.getMessage())).send(http));
        routes.exception(Exception.class, (e, http) -> {
            LOG.error("A request failed", e);
            new Problem(HttpStatus.INTERNAL_SERVER_ERROR, "the server's log has the cause").send(http);
        });
    }

    private void list(
            RoutesConfig routes,
            String name,
            BiFunction<NavigableMap<String, FollowedCluster>, Map<String, List<String>>, Object> query) {
        routes.get("/api/v1/" + name, http -> {
            Object page = source().follower().read(clusters -> query.apply(clusters, http.queryParamMap()));
            http.json(page);
        });
    }

    private LedgerClient source() {
        LedgerClient ledger = source;
        if (ledger == null) {
            throw new Problem(
                    HttpStatus.SERVICE_UNAVAILABLE,
                    "the ledger is starting, or this process does not have the role api");
        }
        return ledger;
    }

    private static void admit(Context http) {
        http.header("X-Content-Type-Options", "nosniff");
        // There is no login, so a web page that points its own name at 127.0.0.1 must not be able to read answers.
        if (!OPEN_TO_ANY_HOST.contains(http.path())
                && !LOOPBACK_HOST
                        .matcher(requireNonNullElse(http.host(), "localhost"))
                        .matches()) {
            throw new Problem(
                    HttpStatus.FORBIDDEN, "Host: this server answers to localhost and loopback addresses only");
        }
        if (!Set.of("GET", "HEAD").contains(http.req().getMethod())) {
            if (http.path().startsWith(Registry.PREFIX + "/")) {
                throw new Registry.Failure(42205, "This registry is read-only");
            }
            http.header("Allow", "GET, HEAD");
            throw new Problem(HttpStatus.METHOD_NOT_ALLOWED, "this API is read-only");
        }
    }
}
