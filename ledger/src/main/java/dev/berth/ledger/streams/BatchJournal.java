package dev.berth.ledger.streams;

import dev.berth.core.Limits;
import dev.berth.core.decide.StateMachine;
import dev.berth.core.state.RowKey;
import dev.berth.ledger.wire.Avro;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.apache.avro.specific.SpecificRecord;

/** Collects the decisions of one command batch into record-sized runs, never cutting one in two. */
final class BatchJournal implements StateMachine.Journal {
    private final List<List<Object>> runs = new ArrayList<>();
    private final Set<RowKey> changed = new LinkedHashSet<>();
    private int room;

    @Override
    public boolean append(List<SpecificRecord> decision) {
        long size = 0;
        for (SpecificRecord event : decision) {
            size += Avro.sizeOf(event) + 1;
        }
        if (size > Limits.DECISION_BYTES) {
            return false;
        }
        if (size > room) {
            runs.add(new ArrayList<>());
            room = Limits.BATCH_BYTES;
        }
        runs.get(runs.size() - 1).addAll(decision);
        room -= (int) size;
        return true;
    }

    @Override
    public void changed(RowKey row) {
        changed.add(row);
    }

    List<List<Object>> runs() {
        return runs;
    }

    Set<RowKey> changedRows() {
        return changed;
    }
}
