package dev.berth.app.rig;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;

/** Runs blocking calls side by side. */
public final class Parallel {
    private Parallel() {}

    public static <T> void forEach(List<? extends T> items, int threads, Consumer<T> action) {
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        try {
            items.stream()
                    .map(item -> CompletableFuture.runAsync(() -> action.accept(item), pool))
                    .toList()
                    .forEach(CompletableFuture::join);
        } finally {
            pool.shutdownNow();
        }
    }
}
