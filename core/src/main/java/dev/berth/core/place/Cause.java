package dev.berth.core.place;

import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/**
 * Why a node cannot take a pod.
 *
 * @param detail holds nothing of one node alone, so that equal causes can be counted
 * @param wanted with {@code available}, the numbers behind a shortage; both zero for any other cause
 */
public record Cause(Kind kind, String detail, long wanted, long available) implements Verdict {
    /** The nearest miss is the greatest: by kind, then by how much of what is wanted there is. */
    public static final Comparator<Cause> NEARNESS = Comparator.comparing(Cause::kind)
            .thenComparingDouble(cause -> cause.wanted == 0 ? 0 : (double) cause.available / cause.wanted);

    /** In the order of checking. */
    public enum Kind {
        GONE("no longer in the cluster"),
        OBSTACLE("%s"),
        UNMANAGED("outside Berth's --node-selector"),
        CORDONED("cordoned"),
        TAINT("with the untolerated taint %s"),
        NODE_SELECTOR("not matching the node selector or affinity"),
        VOLUME_REACH("out of reach of a volume"),
        CLAIM_REACH("out of reach of an allocated claim"),
        NODE_SIGNAL("with a GPU fault (%s)"),
        NO_DEVICES("without %s"),
        UNKNOWN_HOLDER("running a pod whose cards are unknown"),
        TOO_FEW_DEVICES("with %s"),
        NOT_ADVERTISED("where the kubelet does not advertise %s"),
        EXCLUSIVE("with %s in use"),
        ATTACH_LIMIT("at the attach limit of %s"),
        RESOURCE("short of %s"),
        WRONG_DEVICES("not having the cards named"),
        NO_MATCH("short of devices that match the request %s"),
        TOO_MANY_DEVICES("where a claim would come to over %s devices"),
        POOL_UNSETTLED("with a pool of devices that is %s"),
        DEVICE_RULE("short of cards of the %s asked for"),
        DEVICE_UNSERVED("with cards that Berth cannot grant (%s)"),
        NOT_SHAREABLE("offering whole GPUs only"),
        ONE_PER_CONTAINER("giving a container one shared GPU at most"),
        DEVICE_UNHEALTHY("short of healthy cards"),
        DEVICE_TAINT("short of devices without the taint %s"),
        OTHER_DIALECT("with cards that are held through another plugin or driver"),
        DEVICES_TAKEN("short of free devices for the request %s"),
        NO_PARTITION("without a free partition for the request %s"),
        NO_SLICE("without a free MIG slice of that size"),
        DEVICE_CAPACITY("short of GPU %s"),
        NO_COMPUTE("short of GPU cores, which are all reserved"),
        NOT_EXCLUSIVE("without an idle card for exclusive use"),
        PROMISED("with room that is kept for another pod"),
        NOT_TOGETHER("short of cards with one %s"),
        NOT_APART("short of cards that differ in %s"),
        SELECTOR_ERROR("where a device selector fails (%s)"),
        SEARCH_EXHAUSTED("where the search for cards hit its limit"),
        SPREAD_KEY("without the topology label %s"),
        SPREAD("where the pod would break its spread over %s"),
        POD_AFFINITY("not meeting the pod affinity"),
        POD_ANTI_AFFINITY("ruled out by the pod anti-affinity"),
        REPELLED("barred by the anti-affinity of a placed pod"),
        NETWORK_COST("too far from most of the pods that it depends on"),
        NO_VOLUME("without a volume for the claim %s"),
        CLAIM_TAKEN("that would do, but another pod has the claim %s"),
        QUOTA("closed to it by the quota %s");

        private final String phrase;

        Kind(String phrase) {
            this.phrase = phrase;
        }

        /** It judges a newcomer, and is no reason to undo a placement that pods placed since have made it true of. */
        public boolean bindsNewcomersOnly() {
            return isClusterWide() || this == NO_COMPUTE || this == NOT_EXCLUSIVE;
        }

        /** Whether it could end when pods leave the node. */
        public boolean isCrowding() {
            return compareTo(EXCLUSIVE) >= 0 || this == UNKNOWN_HOLDER;
        }

        /** The node would do in itself, and what rules it out may change elsewhere in the cluster. */
        public boolean isClusterWide() {
            return compareTo(SPREAD_KEY) >= 0;
        }
    }

    /** The nearer miss of the two. */
    Cause or(@Nullable Cause other) {
        return other != null && NEARNESS.compare(other, this) > 0 ? other : this;
    }

    static Cause of(Kind kind) {
        return of(kind, "");
    }

    static Cause of(Kind kind, String detail) {
        return new Cause(kind, detail, 0, 0);
    }

    /** Reads after a count of nodes: "3 short of cpu". */
    public String phrase() {
        return kind.phrase.replace("%s", detail);
    }
}
