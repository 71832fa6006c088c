package dev.berth.api;

import dev.berth.core.state.Faults;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One fault, from one source.
 *
 * @param subject device, node or switch
 * @param node null for a switch, and for a device on no one node
 * @param pods the running pods that it touches, as {@code namespace/name}
 */
public record FaultItem(
        String cluster,
        String subject,
        String name,
        @Nullable String node,
        String source,
        String reason,
        List<String> pods) {
    static FaultItem of(String cluster, Faults.Fault fault) {
        return new FaultItem(
                cluster,
                fault.subject().name().toLowerCase(Locale.ROOT),
                fault.name(),
                fault.node().isEmpty() ? null : fault.node(),
                fault.source(),
                fault.reason(),
                fault.pods().stream()
                        .map(pod -> pod.getNamespace() + "/" + pod.getName())
                        .sorted()
                        .toList());
    }
}
