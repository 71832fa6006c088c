package dev.berth.app.check;

import dev.berth.kube.Unreadable;
import dev.berth.kube.client.ClusterException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.constructor.SafeConstructor;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads the objects in a file of YAML or JSON. */
public final class Manifests {
    private static final int MIB_MAX = 16;
    private static final int BYTES_MAX = MIB_MAX << 20;
    private static final int ALIASES_MAX = 1000;
    private static final JsonMapper JSON = new JsonMapper();

    private Manifests() {}

    /** A list counts as its items. */
    public static List<JsonNode> read(InputStream file) throws IOException, Unreadable {
        byte[] bytes = file.readNBytes(BYTES_MAX + 1);
        if (bytes.length > BYTES_MAX) {
            throw new Unreadable("it is over the limit of " + MIB_MAX + " MiB");
        }
        LoaderOptions options = new LoaderOptions();
        options.setAllowDuplicateKeys(false);
        options.setCodePointLimit(BYTES_MAX);
        options.setMaxAliasesForCollections(ALIASES_MAX);
        List<JsonNode> objects = new ArrayList<>();
        try {
            for (Object loaded : new Yaml(new AsKubectl(options)).loadAll(text(bytes))) {
                JsonNode document = tree(loaded);
                if (document.path("kind").asString("").endsWith("List")
                        && document.path("items").isArray()) {
                    document.path("items").forEach(objects::add);
                } else if (!document.isNull()) {
                    objects.add(document);
                }
            }
        } catch (CharacterCodingException e) {
            throw new Unreadable("it is not text in UTF-8 or UTF-16");
        } catch (MarkedYAMLException e) {
            throw new Unreadable("it is not valid YAML or JSON at line "
                    + (e.getProblemMark().getLine() + 1) + ": " + e.getProblem());
        } catch (YAMLException | JacksonException e) {
            throw new Unreadable("it is not valid YAML or JSON: "
                    + ClusterException.describe(e).lines().findFirst().orElse(""));
        }
        if (objects.isEmpty()) {
            throw new Unreadable("it has no objects");
        }
        return objects;
    }

    /** JSON is YAML, but for the tabs that it may be indented with. */
    private static String text(byte[] bytes) throws IOException {
        StringWriter decoded = new StringWriter();
        new org.yaml.snakeyaml.reader.UnicodeReader(new ByteArrayInputStream(bytes)).transferTo(decoded);
        String text = decoded.toString();
        return text.stripLeading().startsWith("{") ? text.replace('\t', ' ') : text;
    }

    /** Aliases of aliases can make a small file endless, so it is written out under the limit first. */
    private static JsonNode tree(@Nullable Object document) {
        ByteArrayOutputStream json = new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] more, int offset, int length) {
                if (size() > BYTES_MAX) {
                    throw new YAMLException("with its aliases written out, it is over " + MIB_MAX + " MiB");
                }
                super.write(more, offset, length);
            }
        };
        JSON.writeValue(json, document);
        return JSON.readTree(json.toByteArray());
    }

    /** YAML 1.1, in which a date stays text. */
    private static final class AsKubectl extends SafeConstructor {
        AsKubectl(LoaderOptions options) {
            super(options);
            yamlConstructors.put(org.yaml.snakeyaml.nodes.Tag.TIMESTAMP, new ConstructYamlStr());
        }
    }
}
