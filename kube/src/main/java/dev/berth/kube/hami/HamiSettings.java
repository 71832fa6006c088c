package dev.berth.kube.hami;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.Pods;
import dev.berth.kube.Unreadable;
import dev.berth.kube.hami.Vendor.Defaults;
import dev.berth.kube.hami.Vendor.Keys;
import dev.berth.kube.hami.Vendor.MigInstances;
import dev.berth.kube.hami.Vendor.MigLayouts;
import dev.berth.kube.hami.Vendor.Resources;
import dev.berth.kube.hami.Vendor.Templates;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.dataformat.yaml.YAMLMapper;

/** HAMi's device configuration: the vendors that Berth serves, NVIDIA first. */
public record HamiSettings(List<Vendor> vendors) {
    /** What HAMi's chart installs for NVIDIA. Ascend cards are served only where a configuration describes them. */
    public static final HamiSettings DEFAULTS = new HamiSettings(List.of(nvidia(MissingNode.getInstance())));

    /** Reads {@code device-config.yaml}. */
    public static HamiSettings parse(String yaml) throws Unreadable {
        try {
            JsonNode config = new YAMLMapper().readTree(yaml);
            if (!config.isObject()) {
                throw new Unreadable("it is not a YAML mapping");
            }
            List<Vendor> vendors = new ArrayList<>(List.of(nvidia(config.path("nvidia"))));
            // Up to 2.8 the list of chips stands directly under the key.
            JsonNode ascend = config.path("vnpus");
            for (JsonNode chip : ascend.isArray() ? ascend : ascend.path("configs")) {
                vendors.add(ascend(chip, ascend.path("hamiVnpuCore").asBoolean(false)));
            }
            return new HamiSettings(List.copyOf(vendors));
        } catch (JacksonException e) {
            TokenStreamLocation where = e.getLocation();
            throw new Unreadable("it is not valid YAML" + (where == null ? "" : " at line " + where.getLineNr()));
        } catch (IllegalArgumentException e) {
            throw new Unreadable(requireNonNull(e.getMessage()));
        }
    }

    public @Nullable Vendor vendorOf(String countResource) {
        for (Vendor vendor : vendors) {
            if (vendor.resources().count().equals(countResource)) {
                return vendor;
            }
        }
        return null;
    }

    /** The names that describe a share of a card, and are no resources of a node. */
    public Set<String> shareResources() {
        return vendors.stream()
                .flatMap(vendor -> Stream.concat(
                        vendor.resources().shares().stream(),
                        Stream.of(vendor.resources().priority())))
                .collect(Collectors.toSet());
    }

    /** Whether the kubelet will call one of HAMi's plugins for the pod. */
    public boolean wantsCards(Pod pod) {
        return Pods.containers(pod).stream()
                .anyMatch(container -> vendors.stream()
                        .anyMatch(vendor -> HamiRequests.amount(
                                        container, vendor.resources().count())
                                > 0));
    }

    /** A line for each vendor. */
    public List<String> describe() {
        return vendors.stream().map(HamiSettings::describe).toList();
    }

    private static String describe(Vendor vendor) {
        Defaults defaults = vendor.defaults();
        String text = vendor.word() + ": " + vendor.resources().count() + " with "
                + String.join(", ", vendor.resources().shares()) + "; memoryFactor " + defaults.memoryFactor();
        return vendor.templates() != null
                ? text + "; templates of " + vendor.templates().names().keySet() + " MiB"
                : text + "; defaultMemory " + defaults.memoryMiB() + "; defaultCores " + defaults.cores()
                        + "; defaultGPUNum " + defaults.count() + "; MIG geometries for "
                        + vendor.mig().stream()
                                .flatMap(layouts -> layouts.models().stream())
                                .toList();
    }

    private static Vendor nvidia(JsonNode config) {
        String corePolicy = text(config, "gpuCorePolicy", "default");
        return new Vendor(
                "NVIDIA",
                new Resources(
                        text(config, "resourceCountName", HamiRequests.GPU),
                        text(config, "resourceMemoryName", HamiRequests.MEMORY),
                        text(config, "resourceMemoryPercentageName", HamiRequests.MEMORY_PERCENT),
                        text(config, "resourceCoreName", HamiRequests.CORES),
                        text(config, "resourcePriorityName", "nvidia.com/priority")),
                new Keys(
                        HamiCards.REGISTER,
                        "hami.io/node-handshake",
                        "hami.io/node-nvidia-score",
                        "vgpu",
                        "nvidia.com/use-gpuuuid",
                        "nvidia.com/nouse-gpuuuid",
                        "nvidia.com/",
                        ""),
                new Defaults(
                        Math.max(1, number(config, "memoryFactor", 1)),
                        number(config, "defaultMemory", 0),
                        number(config, "defaultCores", 0),
                        number(config, "defaultGPUNum", 1),
                        true,
                        text(config, "runtimeClassName", ""),
                        corePolicy.equals("default") ? Map.of() : Map.of("GPU_CORE_UTILIZATION_POLICY", corePolicy),
                        config.path("overwriteEnv").asBoolean(false)
                                ? Map.of("NVIDIA_VISIBLE_DEVICES", "none")
                                : Map.of()),
                config.path("knownMigGeometries")
                        .valueStream()
                        .map(HamiSettings::layouts)
                        .toList(),
                null);
    }

    private static MigLayouts layouts(JsonNode config) {
        return new MigLayouts(
                config.path("models").valueStream().map(JsonNode::asString).toList(),
                config.path("allowedGeometries")
                        .valueStream()
                        .map(geometry -> geometry.valueStream()
                                .map(kind -> new MigInstances(number(kind, "memory", 0), number(kind, "core", 0), (int)
                                        Math.min(64, number(kind, "count", 0))))
                                .toList())
                        .toList());
    }

    private static Vendor ascend(JsonNode config, boolean softByDefault) {
        String word = text(config, "commonWord", "");
        if (!word.matches("[\\w.-]{1,32}") || text(config, "resourceName", "").isEmpty()) {
            throw new IllegalArgumentException("a chip under vnpus lacks its commonWord or resourceName");
        }
        NavigableMap<Long, String> templates = new TreeMap<>();
        config.path("templates")
                .forEach(template -> templates.putIfAbsent(number(template, "memory", 0), text(template, "name", "")));
        boolean inPairs = word.equals("Ascend910C");
        return new Vendor(
                word,
                new Resources(
                        text(config, "resourceName", ""),
                        text(config, "resourceMemoryName", ""),
                        "",
                        text(config, "resourceCoreName", ""),
                        ""),
                new Keys(
                        "hami.io/node-register-" + word,
                        "hami.io/node-handshake-" + word,
                        "",
                        word,
                        "hami.io/use-" + word + "-uuid",
                        "hami.io/no-use-" + word + "-uuid",
                        "",
                        "huawei.com/" + word),
                new Defaults(
                        Math.max(1, number(config, "memoryFactor", 1)),
                        0,
                        0,
                        0,
                        false,
                        text(config, "runtimeClassName", ""),
                        Map.of(),
                        config.path("overwriteEnv").asBoolean(false) ? Map.of("ASCEND_VISIBLE_DEVICES", "") : Map.of()),
                List.of(),
                new Templates(
                        templates,
                        number(config, "memoryAllocatable", 0),
                        number(config, "memoryCapacity", 0),
                        softByDefault,
                        inPairs,
                        inPairs && config.path("superPod").asBoolean(false)));
    }

    private static String text(JsonNode config, String key, String otherwise) {
        String text = config.hasNonNull(key) ? config.path(key).asString("").strip() : "";
        return text.isEmpty() ? otherwise : text;
    }

    private static long number(JsonNode config, String key, long otherwise) {
        String text = config.path(key).isContainer()
                ? config.path(key).toString()
                : text(config, key, Long.toString(otherwise));
        if (!text.matches("\\d{1,9}")) {
            throw new IllegalArgumentException(key + " is " + Unreadable.quote(text) + ", not a whole number");
        }
        return Long.parseLong(text);
    }
}
