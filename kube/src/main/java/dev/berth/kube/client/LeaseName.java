package dev.berth.kube.client;

/** The Lease that the processes serving one scheduler name share. */
public record LeaseName(String namespace, String name) {
    public static LeaseName forScheduler(String namespace, String schedulerName) {
        return new LeaseName(namespace, "berth." + schedulerName);
    }

    @Override
    public String toString() {
        return namespace + "/" + name;
    }
}
