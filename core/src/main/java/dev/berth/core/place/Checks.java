package dev.berth.core.place;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.place.Cause.Kind;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.ClaimPick;
import dev.berth.schemas.Pick;
import dev.berth.schemas.Storage;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Every hard check of one shape: those of {@link NodeFit}, then those that look beyond the node. Good until the state changes. */
public final class Checks {
    private final ClusterState state;
    private final Shape shape;
    private final NodeFit nodeFit;
    private final Neighbours neighbours;
    private final QuotaFit quota;

    public Checks(ClusterState state, Shape shape) {
        this.state = state;
        this.shape = shape;
        this.nodeFit = new NodeFit(state, shape);
        this.neighbours = new Neighbours(state, shape);
        this.quota = new QuotaFit(state, shape);
    }

    /** Chooses devices and volumes on the node. */
    public Verdict search(NodeState node) {
        Cause everywhere = refusalEverywhere();
        return everywhere != null && node.facts() != null ? everywhere : complete(nodeFit.search(node));
    }

    /** A quota that no choice of node or card could meet. It outranks all else, since no further node would help. */
    @Nullable
    Cause refusalEverywhere() {
        return quota.refusal(List.of());
    }

    /** Checks devices that were chosen earlier. */
    public Verdict verify(@Nullable NodeState node, List<List<Pick>> picks, List<List<ClaimPick>> claimPicks) {
        return node == null ? Cause.of(Kind.GONE) : complete(nodeFit.verify(node, picks, claimPicks));
    }

    /** For a node that {@link NodeFit} is known to accept. It searches again only if the answer depends on the choice. */
    @Nullable
    Cause beyondNode(NodeState node) {
        Cause cause = neighbours.refusal(node);
        if (cause != null || (!quota.applies() && shape.demand().getStorage() == null)) {
            return cause;
        }
        return search(node) instanceof Cause found ? found : null;
    }

    boolean hasPull() {
        return neighbours.hasPull();
    }

    long penalty(NodeState node) {
        return neighbours.penalty(node);
    }

    private Verdict complete(Verdict onNode) {
        if (!(onNode instanceof Fit fit)) {
            return onNode;
        }
        Cause cause = neighbours.refusal(fit.node());
        if (cause != null) {
            return cause;
        }
        Storage storage = shape.demand().getStorage();
        Verdict verdict = storage == null ? fit : VolumeFit.withVolumes(state, storage, fit);
        return verdict instanceof Fit ? requireNonNullElse(quota.refusal(fit.grants()), verdict) : verdict;
    }
}
