package dev.berth.ledger.wire;

import dev.berth.ledger.LedgerException;
import java.util.List;
import java.util.Optional;

/** Gives schemas the ids that records name them by. */
public interface SchemaCatalog {
    /** One version of one subject, as a Confluent registry would report it. */
    record Version(String subject, int version, int id, String schema) {}

    /** The catalog could not be asked, which says nothing about a record. */
    final class Unavailable extends LedgerException {
        private static final long serialVersionUID = 1;

        Unavailable(String message) {
            super(message);
        }
    }

    /** Registers it if it must. */
    int idOf(String subject, String schema);

    /** Its text. */
    Optional<String> schemaOf(int id);

    /** In the order of registration. None where an outside registry answers for them. */
    List<Version> versions();
}
