package dev.berth.app.rig;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A loopback TCP relay that can be cut, to put a network failure between Berth and the API server. */
public final class Relay implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(Child.freePort(), 128, InetAddress.getLoopbackAddress());
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Set<Socket> open = new HashSet<>();
    private boolean cut;

    public Relay(int targetPort) throws IOException {
        threads.submit(() -> {
            while (true) {
                connect(listener.accept(), targetPort);
            }
        });
    }

    public int port() {
        return listener.getLocalPort();
    }

    public synchronized void cut() throws IOException {
        cut = true;
        for (Socket socket : open) {
            socket.close();
        }
        open.clear();
    }

    public synchronized void restore() {
        cut = false;
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cut();
        threads.shutdownNow();
    }

    private synchronized void connect(Socket client, int targetPort) throws IOException {
        if (cut) {
            client.close();
            return;
        }
        try {
            Socket server = new Socket(InetAddress.getLoopbackAddress(), targetPort);
            pump(client, server);
            pump(server, client);
        } catch (IOException e) {
            client.close(); // The server is restarting, and the relay must outlive that.
        }
    }

    private void pump(Socket from, Socket to) throws IOException {
        open.add(from);
        to.setTcpNoDelay(true);
        threads.submit(() -> {
            try (from;
                    to) {
                return from.getInputStream().transferTo(to.getOutputStream());
            }
        });
    }
}
