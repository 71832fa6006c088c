package dev.berth.app.rig;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.simulator.MockNode;
import dev.berth.simulator.Plugin;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** A control plane with kubelets, and Berth running on it under its own RBAC, behind a relay that can be cut. */
public final class Stage implements AutoCloseable {
    private final ControlPlane plane;
    private final Kubelets kubelets;
    private final Relay relay;
    private final BerthProcess berth;
    private final AtomicInteger scenes = new AtomicInteger();

    /** The manifest is applied before Berth starts. */
    public Stage(Path folder, String manifest, List<String> berthFlags, String... apiServerFlags) throws Exception {
        plane = new ControlPlane(folder, apiServerFlags);
        if (!manifest.isEmpty()) {
            plane.apply(manifest);
        }
        relay = new Relay(plane.port());
        berth = new BerthProcess(
                        folder,
                        Stream.concat(
                                        Stream.of(
                                                "run",
                                                "--kubeconfig",
                                                plane.kubeconfig(ControlPlane.User.BERTH, relay.port())),
                                        berthFlags.stream())
                                .toArray())
                .launch();
        kubelets = new Kubelets(plane);
        plane.admin()
                .resource(new MockNode(Scene.SPARE_NODE, Plugin.STOCK)
                        .resource("pods", "10000")
                        .build())
                .create();
        berth.awaitReady();
    }

    public Scene scene(Plugin plugin) {
        return new Scene(this, "s" + scenes.incrementAndGet(), plugin);
    }

    public ControlPlane plane() {
        return plane;
    }

    public Kubelets kubelets() {
        return kubelets;
    }

    public Relay relay() {
        return relay;
    }

    public BerthProcess berth() {
        return berth;
    }

    /** Cuts Berth off until it has noticed, runs the changes, and lets it back in. */
    public void whileDisconnected(Runnable changes) throws IOException {
        relay.cut();
        try {
            Waiting.eventually(
                    () -> assertThat(berth.metric("berth_reconciled")).isZero());
            assertThat(berth.get("/readyz").statusCode()).isEqualTo(503);
            changes.run();
        } finally {
            relay.restore();
        }
    }

    @Override
    public void close() throws IOException {
        berth.close();
        kubelets.close();
        relay.close();
        plane.close();
    }
}
