package dev.berth.app.bench;

import dev.berth.app.rig.BerthProcess;
import dev.berth.app.rig.Child;
import dev.berth.app.rig.ControlPlane;
import dev.berth.app.rig.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A scheduler under measurement. Both serve the scheduler name "berth", so that they get the very same pods. */
enum Contender {
    BERTH {
        @Override
        Child launch(Path folder, ControlPlane plane) throws IOException {
            return new BerthProcess(folder, "run", "--kubeconfig", kubeconfig(plane))
                    .launch()
                    .child();
        }
    },
    KUBE_SCHEDULER {
        @Override
        Child launch(Path folder, ControlPlane plane) throws IOException {
            Path config = Files.writeString(
                    Files.createTempFile(folder, "kube-scheduler-", ".yaml"), """
                    apiVersion: kubescheduler.config.k8s.io/v1
                    kind: KubeSchedulerConfiguration
                    clientConnection: {kubeconfig: "%s", qps: 5000, burst: 5000}
                    leaderElection: {leaderElect: false}
                    profiles: [{schedulerName: berth}]
                    """.formatted(kubeconfig(plane)));

            return new Child(
                    folder,
                    Map.of(),
                    List.of(Tools.controlPlane("kube-scheduler"), "--config=" + config, "--secure-port=0"));
        }
    };

    abstract Child launch(Path folder, ControlPlane plane) throws IOException;

    /** An administrator's, which the API server's flow control exempts. */
    static Path kubeconfig(ControlPlane plane) {
        return plane.kubeconfig(ControlPlane.User.ADMIN, plane.port());
    }
}
