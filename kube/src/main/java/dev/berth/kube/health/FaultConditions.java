package dev.berth.kube.health;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Sources;
import dev.berth.kube.Unreadable;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeCondition;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The node conditions that mean a fault. A {@code *} in a type stands for any text. */
public record FaultConditions(List<Entry> entries) {
    /** Stands for the conditions of node-problem-detector, AKS, NVSentinel and EKS. */
    public static final String BUILT_IN = "default";

    private static final List<String> KNOWN = List.of(
            "KernelDeadlock",
            "ReadonlyFilesystem",
            "CperHardwareErrorFatal",
            "GPUMissing",
            "XIDErrors",
            "NVLinkStatusInactive",
            "IBLinkFlapping",
            "Gpu*Watch",
            "SysLogsXIDError",
            "SysLogsSXIDError",
            "SysLogsGPUFallenOff",
            "AcceleratedHardwareReady=False");
    private static final Pattern WRITTEN =
            Pattern.compile("([\\w./-]*)(\\*[\\w./-]*)?(?:\\s*=\\s*(?i:(true|false|unknown)))?");

    /** Without a suffix, the prefix is the whole type. */
    record Entry(String prefix, @Nullable String suffix, String status) {
        boolean matches(NodeCondition condition) {
            String type = requireNonNullElse(condition.getType(), "");
            return status.equalsIgnoreCase(condition.getStatus())
                    && (suffix == null
                            ? type.equals(prefix)
                            : type.startsWith(prefix)
                                    && type.substring(prefix.length()).endsWith(suffix));
        }
    }

    /** Takes {@code Type} or {@code Type=Status}, or throws {@link IllegalArgumentException}. */
    public static FaultConditions parse(List<String> texts) {
        return new FaultConditions(texts.stream()
                .filter(text -> !text.isBlank())
                .flatMap(text -> text.equals(BUILT_IN) ? KNOWN.stream() : Stream.of(text.strip()))
                .map(FaultConditions::entry)
                .toList());
    }

    /** By source. */
    public Map<String, String> of(Node node) {
        Map<String, String> faults = new TreeMap<>();
        for (NodeCondition condition : node.getStatus() == null
                ? List.<NodeCondition>of()
                : node.getStatus().getConditions()) {
            if (entries.stream().anyMatch(entry -> entry.matches(condition))) {
                faults.put(
                        Sources.CONDITION + condition.getType(),
                        Reasons.of(
                                condition.getType() + " is " + condition.getStatus(),
                                condition.getReason(),
                                condition.getMessage()));
            }
        }
        return faults;
    }

    private static Entry entry(String text) {
        Matcher parts = WRITTEN.matcher(text);
        if (!parts.matches() || text.startsWith("=")) {
            throw new IllegalArgumentException("cannot read " + Unreadable.quote(text)
                    + " as a condition, such as GPUMissing, Gpu*Watch or FabricReady=False");
        }
        return new Entry(
                parts.group(1),
                parts.group(2) == null ? null : parts.group(2).substring(1),
                requireNonNullElse(parts.group(3), "True"));
    }
}
