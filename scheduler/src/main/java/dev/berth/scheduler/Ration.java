package dev.berth.scheduler;

/** Keeps work that can be dear to a quarter of the placing loop's time. */
final class Ration {
    private static final int REST_PER_WORK = 3;

    private long openAt = System.nanoTime();

    boolean isOpen() {
        return System.nanoTime() - openAt >= 0;
    }

    /** Takes the {@link System#nanoTime} at which some work began. */
    void spendSince(long start) {
        openAt = (openAt - start > 0 ? openAt : start) + (1 + REST_PER_WORK) * (System.nanoTime() - start);
    }
}
