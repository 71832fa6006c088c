package dev.berth.app.check;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.kube.Pods;
import dev.berth.kube.client.ClusterException;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.ExecWatch;
import io.fabric8.kubernetes.client.http.WebSocketHandshakeException;
import java.io.ByteArrayOutputStream;
import java.net.HttpURLConnection;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs commands in containers, as {@code kubectl exec} does. */
public record PodShell(KubernetesClient client) implements PodCheck.Shell {
    private static final int TIMEOUT_SECONDS = 30;
    private static final int OUTPUT_BYTES_MAX = 64 * 1024;

    /** What a container prints is its tenant's to choose. */
    private static final class Bounded extends ByteArrayOutputStream {
        @Override
        public synchronized void write(byte[] bytes, int offset, int length) {
            super.write(bytes, offset, Math.max(0, Math.min(length, OUTPUT_BYTES_MAX - count)));
        }
    }

    @Override
    public Ran run(Pod pod, String container, String... command) {
        Bounded out = new Bounded();
        Bounded errors = new Bounded();
        try (ExecWatch exec = client.pods()
                .resource(pod)
                .inContainer(container)
                .writingOutput(out)
                .writingError(errors)
                .exec(command)) {
            boolean succeeded = Objects.equals(exec.exitCode().get(TIMEOUT_SECONDS, TimeUnit.SECONDS), 0);
            return new Ran(succeeded, out.toString(UTF_8) + (succeeded ? "" : errors.toString(UTF_8)));
        } catch (TimeoutException e) {
            return new Ran(false, "it did not end within " + TIMEOUT_SECONDS + " seconds");
        } catch (ExecutionException e) {
            return new Ran(false, ClusterException.describe(e));
        } catch (KubernetesClientException e) {
            boolean forbidden = e.getCause() instanceof WebSocketHandshakeException refusal
                    && refusal.getResponse().code() == HttpURLConnection.HTTP_FORBIDDEN;
            if (!forbidden) {
                return new Ran(false, ClusterException.describe(e));
            }
            throw new ClusterException("cannot run a command in " + Pods.key(pod)
                    + ", which takes get and create on pods/exec: " + ClusterException.describe(e));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return new Ran(false, "interrupted");
        }
    }
}
