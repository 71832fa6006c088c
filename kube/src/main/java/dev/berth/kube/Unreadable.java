package dev.berth.kube;

/** An annotation or request is not in the form that its owner defines. The message says how. */
public final class Unreadable extends Exception {
    private static final long serialVersionUID = 1;
    private static final int QUOTED_MAX = 60;

    public Unreadable(String message) {
        super(message);
    }

    /** Someone else's text, made short and harmless enough for a log line or a condition. */
    public static String quote(String text) {
        String shown = text.length() > QUOTED_MAX ? text.substring(0, QUOTED_MAX) + "..." : text;
        return '"' + shown.replaceAll("[^\\p{Print}]", "?") + '"';
    }
}
