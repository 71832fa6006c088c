package dev.berth.ingest;

import dev.berth.core.Limits;
import dev.berth.kube.Mirror;
import dev.berth.kube.Remit;
import dev.berth.ledger.client.Session;
import dev.berth.schemas.CloseGap;
import dev.berth.schemas.ClusterRow;
import dev.berth.schemas.OpenGap;
import dev.berth.schemas.Tick;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.specific.SpecificRecord;
import org.slf4j.LoggerFactory;

/**
 * Keeps the ledger in step with the mirror. Whoever opens a gap, ingest answers it with a full list; and when its own
 * watches break, it opens one.
 */
public final class Ingest {
    /** The least time between two batches. The first change goes at once; a burst then shares transactions. */
    private static final Duration BATCH_SPACING = Duration.ofMillis(25);

    /** How long news may wait that changes no placement. Fewer transactions leave more CPU for binding. */
    private static final Duration ROUTINE_DELAY = Duration.ofMillis(250);

    private final Mirror mirror;
    private final Session session;

    private final Changes changes = new Changes();
    private final Observer observer;
    private final List<SpecificRecord> unsent = new ArrayList<>();

    /** The spell of the mirror that the ledger has had a full list of, or zero if ingest has asked for a gap since. */
    private long listedSpell;

    private long answeredGap;
    private long tickedAt = System.nanoTime();
    private long sentAt = System.nanoTime();

    public Ingest(Mirror mirror, Session session, Remit remit) {
        this.mirror = mirror;
        this.session = session;

        this.observer = new Observer(mirror, remit, LoggerFactory.getLogger(Ingest.class)::warn);
    }

    /** Runs until it is interrupted or its session is superseded. */
    public void run() throws InterruptedException {
        Runnable unsubscribe = mirror.subscribe(changes);
        try {
            while (true) {
                step(changes.take(ROUTINE_DELAY));
                Thread.sleep(BATCH_SPACING.toMillis());
            }
        } finally {
            unsubscribe.run();
        }
    }

    private void step(Changes.Taken changed) {
        ClusterRow header = session.header();
        long spell = mirror.spell();
        boolean urgent = true;
        if (listedSpell != 0 && (spell != listedSpell || changed.overflowed())) {
            listedSpell = 0;
            unsent.add(new OpenGap(changed.overflowed() ? "ingest fell behind" : "the watches broke"));
        } else if (spell != 0 && !header.getSynced() && header.getGap() != answeredGap) {
            answer(header.getGap(), spell);
        } else if (listedSpell != 0) {
            urgent = observer.read(changed, unsent);
            if (System.nanoTime() - tickedAt >= Limits.TICK.toNanos()) {
                tickedAt = System.nanoTime();
                unsent.add(new Tick());
            }
        }
        boolean due = System.nanoTime() - sentAt >= ROUTINE_DELAY.toNanos();
        if (!unsent.isEmpty() && (urgent || due)) {
            session.send(unsent);
            unsent.clear();
            sentAt = System.nanoTime();
        }
    }

    private void answer(long gap, long spell) {
        List<SpecificRecord> list = observer.fullList();
        if (mirror.spell() != spell) {
            listedSpell = 0; // The list may be half of one spell and half of the next, and the gap is still open.
            return;
        }
        unsent.addAll(list);
        unsent.add(new CloseGap(gap));
        listedSpell = spell;
        answeredGap = gap;
    }
}
