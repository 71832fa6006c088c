package dev.berth.api;

import static java.util.Objects.requireNonNull;

import io.javalin.http.Context;
import io.javalin.http.HttpStatus;

/** A request that cannot be answered. It is sent as an RFC 9457 problem document. */
final class Problem extends RuntimeException {
    private static final long serialVersionUID = 1;

    record Document(String type, String title, int status, String detail) {}

    private final HttpStatus status;

    Problem(HttpStatus status, String detail) {
        super(detail, null, false, false);
        this.status = status;
    }

    static Problem badRequest(String detail) {
        return new Problem(HttpStatus.BAD_REQUEST, detail);
    }

    void send(Context http) {
        http.status(status)
                .json(new Document("about:blank", status.getMessage(), status.getCode(), requireNonNull(getMessage())))
                .contentType("application/problem+json");
    }
}
