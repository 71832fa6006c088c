package dev.berth.app.check;

import dev.berth.kube.Unreadable;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.dataformat.yaml.YAMLMapper;

/** Reads the objects in a file of YAML or JSON. */
public final class Manifests {
    private static final int MIB_MAX = 16;

    private Manifests() {}

    /** A list counts as its items. */
    public static List<JsonNode> read(InputStream file) throws IOException, Unreadable {
        byte[] bytes = file.readNBytes((MIB_MAX << 20) + 1);
        if (bytes.length > MIB_MAX << 20) {
            throw new Unreadable("it is over the limit of " + MIB_MAX + " MiB");
        }
        YAMLMapper yaml = YAMLMapper.builder()
                .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                .disable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                .build();
        List<JsonNode> objects = new ArrayList<>();
        try (JsonParser parser = yaml.createParser(new YamlUnicodeReader(new ByteArrayInputStream(bytes)))) {
            while (parser.nextToken() != null) {
                JsonNode document = yaml.readTree(parser);
                if (document.path("kind").asString("").endsWith("List")
                        && document.path("items").isArray()) {
                    document.path("items").forEach(objects::add);
                } else if (document.isContainer() || !document.asString("").isEmpty()) {
                    objects.add(document);
                }
            }
        } catch (JacksonException e) {
            int line = e.getLocation() == null ? 0 : e.getLocation().getLineNr();
            throw new Unreadable("it is not valid YAML or JSON" + (line > 0 ? " at line " + line : "") + ": "
                    + e.getOriginalMessage().replaceAll("\\s+", " "));
        }
        if (objects.isEmpty()) {
            throw new Unreadable("it has no objects");
        }
        return objects;
    }
}
