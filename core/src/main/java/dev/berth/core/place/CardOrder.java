package dev.berth.core.place;

import dev.berth.core.Capacities;
import dev.berth.core.place.DeviceFit.Option;
import dev.berth.schemas.Ask;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Packing;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;

/** The order in which an ask tries the cards that would take it. */
final class CardOrder {
    /** Sets of cards that are compared by their links. Sixteen cards have at most 12,870 of one size. */
    private static final int COMBINATIONS_MAX = 20_000;

    private final List<Option> options;
    private final int count;
    private final Deque<Option> chosen = new ArrayDeque<>();
    private List<Option> best = List.of();
    private long bestScore = -1;
    private int combinations;

    private CardOrder(List<Option> options, int count) {
        this.options = options;
        this.count = count;
    }

    static List<Option> sort(Ask ask, List<Option> options, List<Grant> earlier) {
        Packing packing = ask.getChoice().getPacking();
        // The fullest card first, which keeps whole cards whole. A card's slices stay in their order, smallest first.
        Comparator<Option> order =
                Comparator.comparingLong(option -> option.device().capacity(Capacities.MEMORY_MIB)
                        - DeviceFit.used(ask, option.device(), Capacities.MEMORY_MIB, earlier));
        if (packing == Packing.SPREAD) {
            order = order.reversed();
        } else if (packing == Packing.TOPOLOGY && ask.getCount() == 1) {
            // A lone card takes the worst connected, and leaves the good links to those that use them.
            order = Comparator.<Option>comparingLong(option -> links(option, options))
                    .thenComparing(order);
        }
        List<Option> sorted = new ArrayList<>(options);
        sorted.sort(Comparator.comparingLong(CardOrder::sliceSize).thenComparing(order));
        if (packing == Packing.TOPOLOGY && ask.getCount() > 1) {
            CardOrder search = new CardOrder(List.copyOf(sorted), ask.getCount());
            search.combine(0, 0);
            sorted.sort(Comparator.comparing(option -> !search.best.contains(option)));
        }
        return sorted;
    }

    private void combine(int from, long score) {
        if (chosen.size() == count) {
            combinations++;
            if (score > bestScore) {
                bestScore = score;
                best = List.copyOf(chosen);
            }
            return;
        }
        for (int i = from; i + count - chosen.size() <= options.size() && combinations < COMBINATIONS_MAX; i++) {
            long gained = links(options.get(i), chosen);
            chosen.push(options.get(i));
            combine(i + 1, score + gained);
            chosen.pop();
        }
    }

    private static long links(Option from, Collection<Option> to) {
        long sum = 0;
        for (Option other : to) {
            sum += from.device().device().getLinks().getOrDefault(other.device().id(), 0);
        }
        return sum;
    }

    private static long sliceSize(Option option) {
        return option.device().isPartitioned()
                ? option.grant().getAmounts().getOrDefault(Capacities.MEMORY_MIB, 0L)
                : 0;
    }
}
