package dev.berth.kube.hami;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.MetadataPatch;
import dev.berth.kube.Pods;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * HAMi's node lock. The kubelet does not tell the device plugin which pod it is allocating for, so the plugin serves the
 * pod that this annotation names. Berth writes it as that pointer, and never contends for it.
 */
public final class NodeLock {
    public static final String ANNOTATION = "hami.io/mutex.lock";

    /** A time, a namespace and a pod's name. */
    private static final Pattern FORM = Pattern.compile("[^,]*,([a-z0-9][-a-z0-9]{0,62}),([a-z0-9][-.a-z0-9]{0,252})");

    private NodeLock() {}

    public static boolean isSet(Node node) {
        return Pods.annotation(node, ANNOTATION) != null;
    }

    /** The {@code namespace/name} that the lock points at, or null if it is absent or points at nothing. */
    public static @Nullable String target(Node node) {
        Matcher lock = FORM.matcher(requireNonNullElse(Pods.annotation(node, ANNOTATION), ""));
        return lock.matches() ? lock.group(1) + "/" + lock.group(2) : null;
    }

    /** Empty if the lock does not begin with a time. */
    public static Optional<Instant> since(Node node) {
        try {
            return Optional.of(OffsetDateTime.parse(Pods.text(node, ANNOTATION).split(",", 2)[0])
                    .toInstant());
        } catch (DateTimeParseException e) {
            return Optional.empty();
        }
    }

    public static MetadataPatch point(Node node, Pod pod, Instant now) {
        String value = String.join(
                ",",
                now.truncatedTo(ChronoUnit.SECONDS).toString(),
                pod.getMetadata().getNamespace(),
                pod.getMetadata().getName());
        return MetadataPatch.ifUnchanged(node).annotate(ANNOTATION, value);
    }

    public static MetadataPatch clear(Node node) {
        return MetadataPatch.ifUnchanged(node).annotate(ANNOTATION, null);
    }
}
