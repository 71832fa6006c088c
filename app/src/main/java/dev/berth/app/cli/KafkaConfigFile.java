package dev.berth.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A client's properties file, as Kafka's own tools take it. Berth uses what says how to connect, and decides the rest itself. */
record KafkaConfigFile(
        Map<String, String> connection, @Nullable String registryAuthorization, Set<String> ignored) {
    static final KafkaConfigFile NONE = new KafkaConfigFile(Map.of(), null, Set.of());

    private static final Pattern CONNECTION = Pattern.compile(
            "bootstrap\\.servers|client\\.(dns\\.lookup|rack)|(security|ssl|sasl)\\..+|config\\.providers.*");
    private static final String BASIC = "basic.auth.user.info";
    private static final String BEARER = "bearer.auth.token";

    static KafkaConfigFile read(Path file) throws IOException {
        Properties properties = new Properties();
        try (Reader text = new org.yaml.snakeyaml.reader.UnicodeReader(new FileInputStream(file.toFile()))) {
            properties.load(text);
        }
        Map<String, String> connection = new TreeMap<>();
        Map<String, String> others = new TreeMap<>();
        for (String written : properties.stringPropertyNames()) {
            String key = written.startsWith("config.providers") ? written : written.toLowerCase(Locale.ROOT);
            (CONNECTION.matcher(key).matches() ? connection : others)
                    .put(
                            key.replaceFirst("^schema\\.registry\\.(?=b)", ""),
                            properties.getProperty(written).strip());
        }
        String basic = others.remove(BASIC);
        String bearer = others.remove(BEARER);
        if (bearer != null && !bearer.matches("[!-~]+")) {
            throw new IOException(file + ": " + BEARER + " has a character that no token has");
        }
        String authorization = basic != null
                ? "Basic " + Base64.getEncoder().encodeToString(basic.getBytes(UTF_8))
                : bearer != null ? "Bearer " + bearer : null;
        // A line that is broken in the wrong place can make a key of a password.
        return new KafkaConfigFile(
                connection,
                authorization,
                others.keySet().stream()
                        .map(key -> key.matches("[a-z]+(\\.[a-z]+)+") ? key : "a line that is no setting")
                        .collect(Collectors.toCollection(TreeSet::new)));
    }

    @Override
    public String toString() {
        return "KafkaConfigFile";
    }
}
