package dev.berth.core.place;

import dev.berth.core.Selections;
import dev.berth.core.place.Cause.Kind;
import dev.berth.core.state.ClusterState;
import dev.berth.core.state.NodeState;
import dev.berth.schemas.Attachment;
import dev.berth.schemas.LateClaim;
import dev.berth.schemas.NodeFacts;
import dev.berth.schemas.PodRow;
import dev.berth.schemas.Storage;
import dev.berth.schemas.VolumeOffer;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Whether a pod's volumes can be had on a node. */
final class VolumeFit {
    private VolumeFit() {}

    static @Nullable Cause attachRefusal(NodeState node, NodeFacts facts, Storage storage) {
        if (storage.getAttachments().isEmpty() || facts.getAttachLimits().isEmpty()) {
            return null;
        }
        Set<Attachment> present = new HashSet<>(facts.getAttached());
        Set<Attachment> inUse = new HashSet<>();
        for (PodRow holder : node.holders().values()) {
            Storage theirs = holder.getPod().getDemand().getStorage();
            inUse.addAll(theirs == null ? List.of() : theirs.getAttachments());
        }
        present.addAll(inUse);
        for (Map.Entry<String, Integer> limit : facts.getAttachLimits().entrySet()) {
            Predicate<Attachment> ofDriver =
                    attachment -> attachment.getDriver().equals(limit.getKey());
            // As in kube-scheduler, a volume that lingers without a pod counts again for the pod that wants it back.
            long wanted = storage.getAttachments().stream()
                    .filter(ofDriver)
                    .filter(each -> !inUse.contains(each))
                    .count();
            long available = Math.max(
                    0, limit.getValue() - present.stream().filter(ofDriver).count());
            if (wanted > available) {
                return new Cause(Kind.ATTACH_LIMIT, limit.getKey(), wanted, available);
            }
        }
        return null;
    }

    /** Gives each late claim the smallest offer that will do or, failing that, a volume to be provisioned. */
    static Verdict withVolumes(ClusterState state, Storage storage, Fit fit) {
        Map<String, String> volumes = new TreeMap<>();
        for (LateClaim claim : storage.getLateClaims()) {
            List<VolumeOffer> offers = state.fixtures().offers();
            VolumeOffer promised = offers.stream()
                    .filter(offer -> offer.getClaim().equals(claim.getName()) && suits(offer, claim))
                    .findFirst()
                    .orElse(null);
            Optional<String> volume = (promised != null
                            ? Stream.of(promised)
                            : offers.stream().filter(offer -> isOpenTo(state, offer, claim)))
                    .filter(offer -> !volumes.containsValue(offer.getName())
                            && Selections.matches(offer.getReachableFrom(), fit.node()::label))
                    .map(VolumeOffer::getName)
                    .findFirst();
            if (volume.isEmpty() && !Selections.matches(claim.getProvisionOn(), fit.node()::label)) {
                return Cause.of(Kind.NO_VOLUME, claim.getName());
            }
            volumes.put(claim.getName(), volume.orElse(""));
        }
        for (String claim : storage.getSoleClaims()) {
            if (state.usage().isClaimTaken(claim)) {
                return Cause.of(Kind.CLAIM_TAKEN, claim);
            }
        }
        return new Fit(fit.node(), fit.grants(), volumes, fit.allotment());
    }

    private static boolean suits(VolumeOffer offer, LateClaim claim) {
        return offer.getKind().equals(claim.getKind()) && offer.getBytes() >= claim.getBytes();
    }

    private static boolean isOpenTo(ClusterState state, VolumeOffer offer, LateClaim claim) {
        return offer.getClaim().isEmpty()
                && suits(offer, claim)
                && offer.getAccessModes().containsAll(claim.getAccessModes())
                && Selections.matches(claim.getOffers(), offer.getLabels()::get)
                && !state.usage().isOfferTaken(offer.getName());
    }
}
