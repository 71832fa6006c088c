package dev.berth.core.place;

/** Why a node cannot take a pod. The detail holds nothing of one node alone, so that equal causes can be counted. */
public record Cause(Kind kind, String detail) implements Verdict {
    /** In the order of checking: a later kind is a nearer miss. */
    public enum Kind {
        GONE("no longer in the cluster"),
        OBSTACLE("%s"),
        CORDONED("cordoned"),
        TAINT("with the untolerated taint %s"),
        NODE_SELECTOR("not matching the node selector"),
        REPELLED("barred by the anti-affinity of a placed pod"),
        NODE_SIGNAL("with a GPU fault (%s)"),
        NO_DEVICES("without GPUs"),
        UNKNOWN_HOLDER("running a pod whose cards are unknown"),
        TOO_FEW_DEVICES("with fewer than the %s distinct cards needed"),
        NOT_ADVERTISED("where the kubelet does not advertise %s"),
        RESOURCE("short of %s"),
        WRONG_DEVICES("not having the cards named"),
        DEVICE_UNSERVED("with cards that Berth cannot grant (%s)"),
        NOT_SHAREABLE("offering whole GPUs only"),
        DEVICE_UNHEALTHY("short of healthy cards"),
        DEVICE_CAPACITY("short of GPU %s"),
        NOT_EXCLUSIVE("without an idle card for exclusive use"),
        SEARCH_EXHAUSTED("where the search for cards hit its limit");

        private final String phrase;

        Kind(String phrase) {
            this.phrase = phrase;
        }
    }

    static Cause of(Kind kind) {
        return new Cause(kind, "");
    }

    /** Reads after a count of nodes: "3 short of cpu". */
    public String phrase() {
        return kind.phrase.replace("%s", detail);
    }
}
