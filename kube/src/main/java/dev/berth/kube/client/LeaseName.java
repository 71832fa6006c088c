package dev.berth.kube.client;

/** The Lease that the processes serving one scheduler name share. */
public record LeaseName(String namespace, String name) {
    public static LeaseName forScheduler(String namespace, String schedulerName) {
        return new LeaseName(namespace, "berth." + schedulerName);
    }

    /** For a process that ingests and does not schedule, and so must not keep a scheduler from leading. */
    public LeaseName forIngest() {
        return new LeaseName(namespace, name + ".ingest");
    }

    @Override
    public String toString() {
        return namespace + "/" + name;
    }
}
