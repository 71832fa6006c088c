package dev.berth.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berth.core.Limits;
import dev.berth.ledger.Kafka;
import dev.berth.ledger.LedgerException;
import dev.berth.ledger.streams.HangingTransactions;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.metadata.storage.Formatter;

/** A one-node KRaft cluster inside this process, on loopback. */
public final class EmbeddedBroker implements AutoCloseable {
    private static final String HOST = "127.0.0.1";
    private static final String CONTROLLER = "CONTROLLER";
    private static final int NODE_ID = 1;

    private final KafkaRaftServer server;
    private final Kafka kafka;

    /** Starts the broker. Port zero is any free one. */
    public EmbeddedBroker(Path logDir, String clusterId, int port) {
        boolean crashed = Files.exists(logDir.resolve("meta.properties"))
                && !Files.exists(logDir.resolve(".kafka_cleanshutdown"));
        int clientPort;
        int controllerPort;
        try (ServerSocket client = listen(port);
                ServerSocket controller = listen(0)) {
            clientPort = client.getLocalPort();
            controllerPort = controller.getLocalPort();
        } catch (IOException e) {
            throw new Failure(
                    "cannot listen on " + HOST + ":" + port + " for Kafka: " + e.getMessage()
                            + "; choose another --kafka-port",
                    e);
        }
        try {
            new Formatter()
                    .setPrintStream(new PrintStream(OutputStream.nullOutputStream(), false, UTF_8))
                    .setNodeId(NODE_ID)
                    .setClusterId(clusterId)
                    .addDirectory(logDir.toString())
                    .setMetadataLogDirectory(logDir.toString())
                    .setControllerListenerName(CONTROLLER)
                    .setIgnoreFormatted(true)
                    .run();
            server = new KafkaRaftServer(
                    KafkaConfig.fromProps(settings(logDir, clientPort, controllerPort)), Time.SYSTEM);
            server.startup();
        } catch (Exception e) {
            throw new Failure("cannot start the embedded Kafka in " + logDir + ": " + e.getMessage(), e);
        }
        kafka = Kafka.at(HOST + ":" + clientPort);
        try {
            if (crashed) {
                HangingTransactions.abort(kafka);
            }
        } catch (LedgerException e) {
            close();
            throw e;
        }
    }

    public Kafka kafka() {
        return kafka;
    }

    @Override
    public void close() {
        server.shutdown();
        server.awaitShutdown();
    }

    private static ServerSocket listen(int port) throws IOException {
        return new ServerSocket(port, 1, InetAddress.getAllByName(HOST)[0]);
    }

    private static Properties settings(Path logDir, int clientPort, int controllerPort) {
        Properties settings = new Properties();
        settings.setProperty("process.roles", "broker,controller");
        settings.setProperty("node.id", Integer.toString(NODE_ID));
        settings.setProperty("controller.quorum.voters", NODE_ID + "@" + HOST + ":" + controllerPort);
        settings.setProperty("controller.listener.names", CONTROLLER);
        settings.setProperty(
                "listeners",
                "PLAINTEXT://" + HOST + ":" + clientPort + "," + CONTROLLER + "://" + HOST + ":" + controllerPort);
        settings.setProperty("log.dirs", logDir.toString());
        settings.setProperty("auto.create.topics.enable", "false");
        settings.setProperty("message.max.bytes", Integer.toString(Limits.RECORD_BYTES));

        // Kafka leaves durability to replicas. With none, every write must reach the disk before it is acknowledged.
        settings.setProperty("log.flush.interval.messages", "1");
        for (String one : List.of(
                "offsets.topic.replication.factor",
                "offsets.topic.num.partitions",
                "transaction.state.log.replication.factor",
                "transaction.state.log.min.isr",
                "transaction.state.log.num.partitions",
                "share.coordinator.state.topic.replication.factor",
                "share.coordinator.state.topic.min.isr")) {
            settings.setProperty(one, "1");
        }

        // Waits that serve a large cluster and only add latency here.
        settings.setProperty("group.initial.rebalance.delay.ms", "0");
        settings.setProperty("group.coordinator.append.linger.ms", "0");
        settings.setProperty("add.partitions.to.txn.retry.backoff.ms", "2");
        // After a crash the controller turns the broker away until the session of its last life has run out.
        settings.setProperty("broker.session.timeout.ms", "4000");
        settings.setProperty("broker.heartbeat.interval.ms", "500");

        settings.setProperty("num.network.threads", "1");
        settings.setProperty("num.io.threads", "4");
        settings.setProperty("log.cleaner.dedupe.buffer.size", Integer.toString(16 << 20));
        settings.setProperty("metric.reporters", "");
        return settings;
    }
}
