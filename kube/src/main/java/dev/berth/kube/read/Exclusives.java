package dev.berth.kube.read;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.Pods;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.schemas.Exclusive;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.RBDVolumeSource;
import io.fabric8.kubernetes.api.model.Volume;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The host ports and inline disks that a pod keeps others on its node from using. */
final class Exclusives {
    private Exclusives() {}

    static List<Exclusive> of(Pod pod) {
        List<Exclusive> exclusives = new ArrayList<>();
        List<Container> containers = Pods.containers(pod);
        for (int position = 0; position < containers.size(); position++) {
            for (ContainerPort port : containers.get(position).getPorts()) {
                if (requireNonNullElse(port.getHostPort(), 0) > 0 && !HamiRequests.isPassing(pod, position)) {
                    String address = requireNonNullElse(port.getHostIP(), "");
                    String key =
                            "the host port " + port.getHostPort() + "/" + requireNonNullElse(port.getProtocol(), "TCP");
                    exclusives.add(new Exclusive(key, address.equals("0.0.0.0") ? "" : address, false));
                }
            }
        }
        pod.getSpec().getVolumes().forEach(volume -> addDisks(volume, exclusives));
        return exclusives;
    }

    private static void addDisks(Volume volume, List<Exclusive> exclusives) {
        if (volume.getGcePersistentDisk() != null) {
            exclusives.add(disk(
                    "GCE",
                    volume.getGcePersistentDisk().getPdName(),
                    "",
                    volume.getGcePersistentDisk().getReadOnly()));
        } else if (volume.getAwsElasticBlockStore() != null) {
            exclusives.add(disk("EBS", volume.getAwsElasticBlockStore().getVolumeID(), "", false));
        } else if (volume.getIscsi() != null) {
            exclusives.add(disk(
                    "iSCSI", volume.getIscsi().getIqn(), "", volume.getIscsi().getReadOnly()));
        } else if (volume.getRbd() != null) {
            // Two images are one where their clusters have a monitor in common.
            RBDVolumeSource rbd = volume.getRbd();
            rbd.getMonitors()
                    .forEach(monitor -> exclusives.add(
                            disk("RBD", rbd.getPool() + "/" + rbd.getImage(), monitor, rbd.getReadOnly())));
        }
    }

    private static Exclusive disk(String kind, String name, String part, @Nullable Boolean readOnly) {
        return new Exclusive("the " + kind + " disk " + name, part, Boolean.TRUE.equals(readOnly));
    }
}
