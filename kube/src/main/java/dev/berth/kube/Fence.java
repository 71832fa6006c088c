package dev.berth.kube;

import dev.berth.kube.hami.HamiDecision;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.regex.Pattern;

/**
 * The write that must come before a reservation is given back. It changes the pod's version, which fails any Binding
 * under way, and it names the attempt, which stops a stale leader that reads the new version from binding afresh.
 */
public final class Fence {
    public static final String ANNOTATION = "berth.dev/withdrawn-attempt";

    private static final Pattern ATTEMPT = Pattern.compile("\\d{1,18}");

    private Fence() {}

    /** The highest attempt that may no longer bind the pod. */
    public static long through(Pod pod) {
        return attemptIn(pod, ANNOTATION);
    }

    /** Zero if the annotation is absent or no number. */
    public static long attemptIn(HasMetadata object, String annotation) {
        String value = Pods.annotation(object, annotation);
        return value != null && ATTEMPT.matcher(value).matches() ? Long.parseLong(value) : 0;
    }

    public static MetadataPatch against(Pod pod, long attempt) {
        return HamiDecision.strip(pod).annotate(ANNOTATION, Long.toString(attempt));
    }
}
