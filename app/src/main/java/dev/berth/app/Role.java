package dev.berth.app;

/** What a process does. Any mix can share one. */
public enum Role {
    BROKER,
    LEDGER,
    INGEST,
    SCHEDULER,
    API,
    WEBHOOK
}
