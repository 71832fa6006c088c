package dev.berth.kube;

import java.util.function.BooleanSupplier;

/** Which of several processes may write for one scheduler name. */
public interface Leadership {
    /** For a cluster that no other process can reach. */
    Leadership SOLE = new Leadership() {
        @Override
        public Term await() {
            return new Term(() -> false, () -> {});
        }

        @Override
        public boolean isStandby() {
            return false;
        }
    };

    /** A spell of leading. Closing it hands the lead over. */
    record Term(BooleanSupplier over, Runnable handOver) implements AutoCloseable {
        public boolean isOver() {
            return over.getAsBoolean();
        }

        @Override
        public void close() {
            handOver.run();
        }
    }

    /** Blocks until this process leads. */
    Term await() throws InterruptedException;

    /** Another process was seen to lead. */
    boolean isStandby();
}
