package dev.berth.kube;

import dev.berth.kube.dra.PoolReader;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.ResourceQuota;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceClass;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import io.fabric8.kubernetes.api.model.storage.CSIDriver;
import io.fabric8.kubernetes.api.model.storage.CSINode;
import io.fabric8.kubernetes.api.model.storage.CSIStorageCapacity;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import io.fabric8.kubernetes.api.model.storage.VolumeAttachment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The objects beside pods and nodes that bear on placement. A cluster that has none of them need not say so. */
public interface Catalog {
    List<Class<? extends HasMetadata>> KINDS = List.of(
            Namespace.class,
            ResourceQuota.class,
            PersistentVolumeClaim.class,
            PersistentVolume.class,
            StorageClass.class,
            CSIDriver.class,
            CSINode.class,
            CSIStorageCapacity.class,
            VolumeAttachment.class,
            PodDisruptionBudget.class);

    /** Watched for as long as the server serves them. */
    List<Class<? extends HasMetadata>> OPTIONAL_KINDS =
            List.of(DeviceClass.class, ResourceSlice.class, ResourceClaim.class);

    /** By name, or by {@code namespace/name}. */
    default <T extends HasMetadata> @Nullable T get(Class<T> kind, String key) {
        return null;
    }

    default <T extends HasMetadata> List<T> list(Class<T> kind) {
        return List.of();
    }

    default @Nullable GenericKubernetesResource get(UntypedKind kind, String key) {
        return null;
    }

    default List<GenericKubernetesResource> list(UntypedKind kind) {
        return List.of();
    }

    /** By {@code driver/pool}, of every generation. */
    default List<ResourceSlice> slicesOf(String pool) {
        return list(ResourceSlice.class).stream()
                .filter(slice -> PoolReader.nameOf(slice).equals(pool))
                .toList();
    }

    default List<VolumeAttachment> attachmentsOn(String node) {
        return List.of();
    }
}
