package dev.berth.app.check;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One line of the report.
 *
 * @param subject the object that it is about, or empty for the whole cluster
 * @param fix what to do about a finding
 */
public record Result(
        String check,
        Status status,
        String subject,
        String detail,
        @Nullable String fix) {
    public enum Status {
        PASS,

        /** Worth knowing, and no finding. */
        NOTE,
        FAIL
    }

    static Result pass(String check, String subject, String detail) {
        return new Result(check, Status.PASS, subject, detail, null);
    }

    static Result note(String check, String subject, String detail) {
        return new Result(check, Status.NOTE, subject, detail, null);
    }

    static Result fail(String check, String subject, String detail, String fix) {
        return new Result(check, Status.FAIL, subject, detail, fix);
    }

    /** The results and, if none of them is a finding, a line that says what was found in order. */
    static List<Result> orPass(List<Result> results, String check, String detail) {
        return results.stream().anyMatch(Result::isFinding)
                ? results
                : Stream.concat(Stream.of(pass(check, "", detail)), results.stream())
                        .toList();
    }

    static String count(long number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }

    public boolean isFinding() {
        return status == Status.FAIL;
    }
}
