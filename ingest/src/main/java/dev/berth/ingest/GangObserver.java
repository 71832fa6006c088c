package dev.berth.ingest;

import dev.berth.core.state.Fixtures;
import dev.berth.kube.Mirror;
import dev.berth.kube.Pods;
import dev.berth.kube.gang.GangIndex;
import dev.berth.kube.gang.GangReader;
import dev.berth.kube.gang.GangRef;
import dev.berth.schemas.Fixture;
import dev.berth.schemas.GangFacts;
import io.fabric8.kubernetes.api.model.Pod;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** Tells the ledger what each gang that has pods needs. */
final class GangObserver {
    private final Mirror mirror;
    private final Consumer<String> warn;
    private final FixtureDiff told;
    private GangIndex index = new GangIndex();

    GangObserver(Mirror mirror, Consumer<String> warn) {
        this.mirror = mirror;
        this.warn = warn;
        this.told = new FixtureDiff(warn);
    }

    /** Takes each pod as it is about to be told of, or null, so that no member is known before the rule that it brings. */
    void read(Map<String, @Nullable Pod> pods, Set<GangRef> groups, List<SpecificRecord> commands) {
        Set<GangRef> stale = new LinkedHashSet<>(groups);
        pods.forEach((key, pod) -> index.update(key, pod, stale::add));
        stale.forEach(gang -> say(gang, commands));
    }

    /** Returns the gangs' keys as fixtures. */
    List<String> listAll(List<Pod> pods, List<SpecificRecord> commands) {
        index = new GangIndex();
        told.forget();
        Set<GangRef> all = new LinkedHashSet<>();
        pods.forEach(pod -> index.update(Pods.key(pod), pod, all::add));
        all.forEach(gang -> say(gang, commands));
        return told.keys().toList();
    }

    private void say(GangRef gang, List<SpecificRecord> commands) {
        Collection<Pod> pods = index.podsOf(gang);
        GangFacts facts = pods.stream().allMatch(Pods::isFinished) ? null : GangReader.read(gang, pods, mirror);
        String key = Fixtures.gangKey(gang.id());
        if (facts == null) {
            told.remove(key, commands);
        } else if (told.put(new Fixture(key, facts), commands) && facts.getProblem() != null) {
            warn.accept("The gang " + gang.id() + " " + facts.getProblem() + ". Berth places none of its pods");
        }
    }
}
