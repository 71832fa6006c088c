package dev.berth.ingest;

import dev.berth.core.Limits;
import dev.berth.kube.Mirror;
import dev.berth.ledger.client.Session;
import dev.berth.schemas.CloseGap;
import dev.berth.schemas.ClusterRow;
import dev.berth.schemas.OpenGap;
import dev.berth.schemas.Tick;
import java.time.Duration;
import java.util.List;
import org.apache.avro.specific.SpecificRecord;

/**
 * Keeps the ledger in step with the mirror. Whoever opens a gap, ingest answers it with a full list; and when its own
 * watches break, it opens one.
 */
public final class Ingest {
    /** The least time between two batches. The first change goes at once; a burst then shares transactions. */
    private static final Duration BATCH_SPACING = Duration.ofMillis(25);

    private final Mirror mirror;
    private final Session session;
    private final Changes changes;
    private final Observer observer;

    /** The spell of the mirror that the ledger has had a full list of, or zero if ingest has asked for a gap since. */
    private long listedSpell;

    private long answeredGap;
    private long tickedAt = System.nanoTime();

    public Ingest(Mirror mirror, Session session, String schedulerName) {
        this.mirror = mirror;
        this.session = session;
        this.changes = new Changes(mirror, schedulerName);
        this.observer = new Observer(mirror, schedulerName);
    }

    /** Runs until it is interrupted or its session is superseded. */
    public void run() throws InterruptedException {
        Runnable unsubscribe = mirror.subscribe(changes);
        try {
            while (true) {
                step(changes.take());
                Thread.sleep(BATCH_SPACING.toMillis());
            }
        } finally {
            unsubscribe.run();
        }
    }

    private void step(Changes.Taken changed) {
        ClusterRow header = session.header();
        long spell = mirror.spell();
        if (listedSpell != 0 && (spell != listedSpell || changed.overflowed())) {
            listedSpell = 0;
            session.send(List.of(new OpenGap(changed.overflowed() ? "ingest fell behind" : "the watches broke")));
        } else if (spell != 0 && !header.getSynced() && header.getGap() != answeredGap) {
            answer(header.getGap(), spell);
        } else if (listedSpell != 0) {
            List<SpecificRecord> commands = observer.changes(changed);
            if (System.nanoTime() - tickedAt >= Limits.TICK.toNanos()) {
                tickedAt = System.nanoTime();
                commands.add(new Tick());
            }
            session.send(commands);
        }
    }

    private void answer(long gap, long spell) {
        List<SpecificRecord> commands = observer.fullList();
        if (mirror.spell() != spell) {
            listedSpell = 0; // The list may be half of one spell and half of the next, and the gap is still open.
            return;
        }
        commands.add(new CloseGap(gap));
        session.send(commands);
        listedSpell = spell;
        answeredGap = gap;
    }
}
