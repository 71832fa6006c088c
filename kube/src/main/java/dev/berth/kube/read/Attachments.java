package dev.berth.kube.read;

import dev.berth.kube.Catalog;
import dev.berth.schemas.Attachment;
import io.fabric8.kubernetes.api.model.AWSElasticBlockStoreVolumeSource;
import io.fabric8.kubernetes.api.model.AzureDiskVolumeSource;
import io.fabric8.kubernetes.api.model.GCEPersistentDiskVolumeSource;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeSpec;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.storage.CSINode;
import io.fabric8.kubernetes.api.model.storage.CSINodeDriver;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Volumes as they count against a node's attach limits. In-tree cloud disks count under the CSI driver that now serves them. */
final class Attachments {
    private static final String EBS = "ebs.csi.aws.com";
    private static final String GCE = "pd.csi.storage.gke.io";
    private static final String AZURE = "disk.csi.azure.com";
    private static final String CINDER = "cinder.csi.openstack.org";
    private static final Map<String, String> MIGRATED = Map.of(
            "kubernetes.io/aws-ebs",
            EBS,
            "kubernetes.io/gce-pd",
            GCE,
            "kubernetes.io/azure-disk",
            AZURE,
            "kubernetes.io/cinder",
            CINDER);

    private Attachments() {}

    static Map<String, Integer> limits(Catalog catalog, String node) {
        CSINode csiNode = catalog.get(CSINode.class, node);
        Map<String, Integer> limits = new HashMap<>();
        for (CSINodeDriver driver :
                csiNode == null ? List.<CSINodeDriver>of() : csiNode.getSpec().getDrivers()) {
            if (driver.getAllocatable() != null && driver.getAllocatable().getCount() != null) {
                limits.put(driver.getName(), driver.getAllocatable().getCount());
            }
        }
        return limits;
    }

    static List<Attachment> on(Catalog catalog, String node) {
        return catalog.attachmentsOn(node).stream()
                .flatMap(attachment ->
                        Stream.ofNullable(attachment.getSpec().getSource().getPersistentVolumeName()))
                .sorted()
                .flatMap(name -> Stream.ofNullable(catalog.get(PersistentVolume.class, name)))
                .flatMap(volume -> of(volume).stream())
                .toList();
    }

    static Optional<Attachment> of(PersistentVolume volume) {
        PersistentVolumeSpec spec = volume.getSpec();
        if (spec.getCsi() != null) {
            return Optional.of(
                    new Attachment(spec.getCsi().getDriver(), spec.getCsi().getVolumeHandle()));
        }
        return inTree(
                spec.getAwsElasticBlockStore(),
                spec.getGcePersistentDisk(),
                spec.getAzureDisk(),
                spec.getCinder() == null ? null : spec.getCinder().getVolumeID());
    }

    static Optional<Attachment> of(Volume volume) {
        return inTree(
                volume.getAwsElasticBlockStore(),
                volume.getGcePersistentDisk(),
                volume.getAzureDisk(),
                volume.getCinder() == null ? null : volume.getCinder().getVolumeID());
    }

    /** For a claim that has no volume yet. */
    static Attachment toCome(String claim, StorageClass storageClass) {
        return new Attachment(
                MIGRATED.getOrDefault(storageClass.getProvisioner(), storageClass.getProvisioner()), "claim " + claim);
    }

    private static Optional<Attachment> inTree(
            @Nullable AWSElasticBlockStoreVolumeSource ebs,
            @Nullable GCEPersistentDiskVolumeSource gce,
            @Nullable AzureDiskVolumeSource azure,
            @Nullable String cinder) {
        return Optional.ofNullable(ebs)
                .map(disk -> new Attachment(EBS, disk.getVolumeID()))
                .or(() -> Optional.ofNullable(gce).map(disk -> new Attachment(GCE, disk.getPdName())))
                .or(() -> Optional.ofNullable(azure).map(disk -> new Attachment(AZURE, disk.getDiskURI())))
                .or(() -> Optional.ofNullable(cinder).map(id -> new Attachment(CINDER, id)));
    }
}
