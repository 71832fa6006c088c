package dev.berth.ledger.client;

import dev.berth.ledger.LedgerException;
import dev.berth.ledger.Log;
import dev.berth.ledger.wire.Codecs;
import dev.berth.schemas.WriterRole;

/** A process's way to the ledger. */
public record LedgerClient(Log log, Codecs codecs, Follower follower) {
    /** Claims the role's next epoch, which fences every earlier writer, and waits for the grant. */
    public Session open(ClusterId cluster, WriterRole role) throws InterruptedException {
        Session session = new Session(this, cluster, role);
        try {
            session.claim();
            return session;
        } catch (InterruptedException | RuntimeException e) {
            session.close();
            throw e;
        }
    }

    /** Refuses to mix two clusters' histories under one name. The ledger drops such a claim too. */
    public void checkOwner(ClusterId cluster) {
        String owner = follower.header(cluster.name()).getClusterUid();
        if (!owner.isEmpty() && !owner.equals(cluster.uid())) {
            throw new LedgerException(
                    "the name \"" + cluster.name() + "\" belongs to the cluster whose kube-system UID is "
                            + owner + ", but this cluster's is " + cluster.uid()
                            + ". Give this one another name with --cluster; the history under the old name is kept.");
        }
    }
}
