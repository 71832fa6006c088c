package dev.berth.kube.read;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Selections;
import dev.berth.kube.Catalog;
import dev.berth.kube.Pods;
import dev.berth.kube.Quantities;
import dev.berth.schemas.Attachment;
import dev.berth.schemas.Comparison;
import dev.berth.schemas.LateClaim;
import dev.berth.schemas.Rule;
import dev.berth.schemas.Selection;
import dev.berth.schemas.Storage;
import dev.berth.schemas.VolumeOffer;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimSpec;
import io.fabric8.kubernetes.api.model.PersistentVolumeSpec;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeNodeAffinity;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Resolves a pod's volumes, through their claims, volumes and classes, into what they ask of a node. */
public final class Volumes {
    public static final String SELECTED_NODE = "volume.kubernetes.io/selected-node";

    private static final String BIND_COMPLETED = "pv.kubernetes.io/bind-completed";
    private static final String OLD_CLASS = "volume.beta.kubernetes.io/storage-class";
    private static final String ZONES = "topology.kubernetes.io/";
    private static final String OLD_ZONES = "failure-domain.beta.kubernetes.io/";
    private static final List<String> ZONE_LABELS =
            List.of(ZONES + "zone", ZONES + "region", OLD_ZONES + "zone", OLD_ZONES + "region");

    private final Pod pod;
    private final Catalog catalog;
    private final Set<Selection> reachableFrom = new LinkedHashSet<>();
    private final Set<Attachment> attachments = new LinkedHashSet<>();
    private final Set<String> soleClaims = new TreeSet<>();
    private final Set<LateClaim> lateClaims = new LinkedHashSet<>();

    private Volumes(Pod pod, Catalog catalog) {
        this.pod = pod;
        this.catalog = catalog;
    }

    /** Null if the volumes ask nothing of a node. A claim that the pod must wait for becomes an obstacle. */
    static @Nullable Storage of(Pod pod, Catalog catalog, List<String> obstacles) {
        Volumes read = new Volumes(pod, catalog);
        for (Volume volume : pod.getSpec().getVolumes()) {
            Attachments.of(volume).ifPresent(read.attachments::add);
            String key = claimKey(pod, volume);
            String problem = key == null ? null : read.add(key, volume.getEphemeral() != null);
            if (problem != null && Pods.nodeOf(pod) == null) {
                obstacles.add("the persistent volume claim " + key + " " + problem);
            }
        }
        if (Stream.of(read.reachableFrom, read.attachments, read.soleClaims, read.lateClaims)
                .allMatch(Set::isEmpty)) {
            return null;
        }
        return new Storage(
                List.copyOf(read.reachableFrom),
                List.copyOf(read.attachments),
                List.copyOf(read.soleClaims),
                read.lateClaims.stream()
                        .sorted(Comparator.comparingLong(LateClaim::getBytes))
                        .toList());
    }

    static List<String> claimKeys(Pod pod) {
        return pod.getSpec().getVolumes().stream()
                .flatMap(volume -> Stream.ofNullable(claimKey(pod, volume)))
                .toList();
    }

    /** Null until the claim is bound. */
    public static @Nullable PersistentVolume boundVolume(Catalog catalog, String claimKey) {
        PersistentVolumeClaim claim = catalog.get(PersistentVolumeClaim.class, claimKey);
        return claim == null || !isBound(claim)
                ? null
                : catalog.get(PersistentVolume.class, claim.getSpec().getVolumeName());
    }

    /** Null if the volume has no node affinity. */
    public static @Nullable Selection nodeAffinity(PersistentVolume volume) {
        VolumeNodeAffinity affinity = volume.getSpec().getNodeAffinity();
        return affinity == null || affinity.getRequired() == null
                ? null
                : Selectors.of(affinity.getRequired().getNodeSelectorTerms());
    }

    /** Null unless a claim that waits for its pod could take the volume. */
    static @Nullable VolumeOffer offer(Catalog catalog, PersistentVolume volume) {
        PersistentVolumeSpec spec = volume.getSpec();
        String className = classOf(volume, spec.getStorageClassName());
        ObjectReference promised = spec.getClaimRef();
        String claimKey = promised == null ? "" : promised.getNamespace() + "/" + promised.getName();
        PersistentVolumeClaim claim = catalog.get(PersistentVolumeClaim.class, claimKey);
        boolean open = promised == null
                ? volume.getStatus() != null
                        && "Available".equals(volume.getStatus().getPhase())
                : claim != null
                        && !isBound(claim)
                        && (promised.getUid() == null
                                || promised.getUid().equals(claim.getMetadata().getUid()));
        if (!open || volume.getMetadata().getDeletionTimestamp() != null || waitingClass(catalog, className) == null) {
            return null;
        }
        return new VolumeOffer(
                volume.getMetadata().getName(),
                kind(className, spec.getVolumeMode(), spec.getVolumeAttributesClassName()),
                Quantities.amounts(spec.getCapacity()).getOrDefault("storage", 0L),
                spec.getAccessModes(),
                volume.getMetadata().getLabels(),
                nodeAffinity(volume),
                claimKey);
    }

    /** Returns what is wrong with the claim, if anything. */
    private @Nullable String add(String key, boolean ephemeral) {
        PersistentVolumeClaim claim = catalog.get(PersistentVolumeClaim.class, key);
        if (claim == null) {
            return "does not exist";
        }
        if (claim.getSpec().getAccessModes().contains("ReadWriteOncePod")) {
            soleClaims.add(key);
        }
        String problem = isBound(claim) ? addBound(key) : addLate(key, claim);
        if (claim.getMetadata().getDeletionTimestamp() != null) {
            return "is being deleted";
        }
        return ephemeral && !claim.hasOwnerReferenceFor(Pods.uid(pod)) ? "was not made for this pod" : problem;
    }

    private @Nullable String addBound(String key) {
        PersistentVolume volume = boundVolume(catalog, key);
        if (volume == null) {
            return "is bound to a volume that does not exist";
        }
        Attachments.of(volume).ifPresent(attachments::add);
        Stream.of(nodeAffinity(volume), zones(volume)).filter(Objects::nonNull).forEach(reachableFrom::add);
        return null;
    }

    private @Nullable String addLate(String key, PersistentVolumeClaim claim) {
        PersistentVolumeClaimSpec spec = claim.getSpec();
        String className = classOf(claim, spec.getStorageClassName());
        StorageClass storageClass = waitingClass(catalog, className);
        if (storageClass == null
                || !requireNonNullElse(spec.getVolumeName(), "").isEmpty()) {
            return "is not bound yet";
        }
        long bytes = Quantities.amounts(spec.getResources().getRequests()).getOrDefault("storage", 0L);
        Selection offers = spec.getSelector() == null ? Selections.ALL : Selectors.of(spec.getSelector());
        Selection provisionOn = Provisioning.nodes(catalog, storageClass, bytes);
        String selected = Pods.annotation(claim, SELECTED_NODE);
        if (selected != null) {
            offers = Selections.NONE;
            reachableFrom.add(Selections.ofNode(selected));
        }
        attachments.add(Attachments.toCome(key, storageClass));
        if (Pods.nodeOf(pod) == null) {
            lateClaims.add(new LateClaim(
                    key,
                    kind(className, spec.getVolumeMode(), spec.getVolumeAttributesClassName()),
                    bytes,
                    spec.getAccessModes(),
                    offers,
                    provisionOn));
            soleClaims.add(key); // Two pods that share it must not each choose a node for it.
        }
        return null;
    }

    /** A volume's zone labels bind every node that has any such label. */
    private static @Nullable Selection zones(PersistentVolume volume) {
        Selection labelled = Selections.ALL;
        for (String key : ZONE_LABELS) {
            String value = volume.getMetadata().getLabels().get(key);
            if (value != null) {
                List<String> zones = List.of(value.split("__"));
                Rule inNewSpelling = new Rule(key.replace(OLD_ZONES, ZONES), Comparison.IN, zones);
                labelled = Selections.both(
                        labelled,
                        new Selection(List.of(
                                List.of(new Rule(key, Comparison.IN, zones)),
                                List.of(new Rule(key, Comparison.ABSENT, List.of()), inNewSpelling))));
            }
        }
        List<Rule> unlabelled = ZONE_LABELS.stream()
                .map(key -> new Rule(key, Comparison.ABSENT, List.of()))
                .toList();
        return labelled.equals(Selections.ALL)
                ? null
                : new Selection(Stream.concat(Stream.of(unlabelled), labelled.getTerms().stream())
                        .toList());
    }

    private static @Nullable String claimKey(Pod pod, Volume volume) {
        String namespace = pod.getMetadata().getNamespace() + "/";
        if (volume.getEphemeral() != null) {
            return namespace + pod.getMetadata().getName() + "-" + volume.getName();
        }
        return volume.getPersistentVolumeClaim() == null
                ? null
                : namespace + volume.getPersistentVolumeClaim().getClaimName();
    }

    private static boolean isBound(PersistentVolumeClaim claim) {
        return !requireNonNullElse(claim.getSpec().getVolumeName(), "").isEmpty()
                && Pods.annotation(claim, BIND_COMPLETED) != null;
    }

    private static String classOf(HasMetadata object, @Nullable String inSpec) {
        return requireNonNullElse(Pods.annotation(object, OLD_CLASS), requireNonNullElse(inSpec, ""));
    }

    private static @Nullable StorageClass waitingClass(Catalog catalog, String name) {
        StorageClass storageClass = catalog.get(StorageClass.class, name);
        return storageClass != null && "WaitForFirstConsumer".equals(storageClass.getVolumeBindingMode())
                ? storageClass
                : null;
    }

    private static String kind(String className, @Nullable String volumeMode, @Nullable String attributesClass) {
        return className + "/" + requireNonNullElse(volumeMode, "Filesystem") + "/"
                + requireNonNullElse(attributesClass, "");
    }
}
