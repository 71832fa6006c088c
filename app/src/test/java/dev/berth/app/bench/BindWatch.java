package dev.berth.app.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.app.rig.Waiting;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;

/** Notes when each pod is bound. It shares two cores with what it measures, so it asks for metadata and parses little. */
final class BindWatch implements AutoCloseable {
    private static final Pattern UID = Pattern.compile("\"uid\":\"([^\"]+)\",\"resourceVersion\":\"(\\d+)\"");

    private final Set<String> bound = new HashSet<>();
    private final Thread thread;
    private volatile long firstNanos;
    private volatile long lastNanos;
    private volatile int count;
    private String version = "0";

    BindWatch(Config config) throws Exception {
        SSLContext tls = SSLUtils.sslContext(null, SSLUtils.trustManagers(config));
        thread = new Thread(() -> {
            // The server drops a watch that lags, so it is resumed.
            while (!Thread.interrupted()) {
                try {
                    watch(config, tls);
                } catch (IOException e) {
                    LockSupport.parkNanos(10_000_000);
                }
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    void await(int pods) {
        Waiting.within(Duration.ofMinutes(10)).until(() -> count >= pods);
    }

    long firstNanos() {
        return firstNanos;
    }

    long lastNanos() {
        return lastNanos;
    }

    @Override
    public void close() {
        thread.interrupt();
    }

    private void watch(Config config, SSLContext tls) throws IOException {
        String url = config.getMasterUrl() + "api/v1/pods?watch=true&fieldSelector=spec.nodeName!%3D&resourceVersion="
                + version;
        HttpsURLConnection http = (HttpsURLConnection) URI.create(url).toURL().openConnection();
        http.setSSLSocketFactory(tls.getSocketFactory());
        http.setRequestProperty("Authorization", "Bearer " + config.getAutoOAuthToken());
        http.setRequestProperty("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1");
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(http.getInputStream(), UTF_8))) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                Matcher pod = UID.matcher(line);
                boolean found = pod.find();
                version = found ? pod.group(2) : "0"; // After an error, start again from the present state.
                if (found && bound.add(pod.group(1))) {
                    lastNanos = System.nanoTime();
                    firstNanos = bound.size() == 1 ? lastNanos : firstNanos;
                    count = bound.size();
                }
            }
        }
    }
}
