package dev.berth.kube;

import java.net.HttpURLConnection;

/** A request to the API server failed. */
public final class ApiException extends RuntimeException {
    /** No answer came, so the request may or may not have taken effect. */
    public static final int NO_ANSWER = 0;

    private static final long serialVersionUID = 1;

    private final int status;

    public ApiException(int status, String message) {
        super(message);
        this.status = status;
    }

    public boolean isNotFound() {
        return status == HttpURLConnection.HTTP_NOT_FOUND;
    }

    /** The object has changed. Only reading it again tells how. */
    public boolean isConflict() {
        return status == HttpURLConnection.HTTP_CONFLICT;
    }

    /** RBAC, validation or an admission policy said no, and would say so again. */
    public boolean isRefusal() {
        return status == HttpURLConnection.HTTP_BAD_REQUEST
                || status == HttpURLConnection.HTTP_FORBIDDEN
                || status == 422;
    }
}
