package dev.berth.app.cli;

import dev.berth.app.Failure;
import dev.berth.app.check.LedgerCheck;
import dev.berth.app.check.ManifestCheck;
import dev.berth.app.check.Manifests;
import dev.berth.app.check.PodShell;
import dev.berth.app.check.Report;
import dev.berth.kube.Remit;
import dev.berth.kube.Unreadable;
import dev.berth.kube.client.Clients;
import dev.berth.kube.client.ClusterException;
import dev.berth.kube.client.InformerMirror;
import dev.berth.kube.client.Preflight;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import javax.xml.stream.XMLStreamException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import tools.jackson.databind.JsonNode;

@Command(name = "check", description = "Validate a cluster's GPU set-up and allocations. Exits with 1 on a finding.")
final class CheckCommand implements Callable<Integer> {
    @Mixin
    ClusterOptions kube;

    @Mixin
    HamiOptions hami;

    @Option(
            names = "--claim",
            paramLabel = "NS/NAME",
            description = "Expect this claim to be allocated. May be repeated.")
    List<String> claims = new ArrayList<>();

    @Option(
            names = "--pod",
            paramLabel = "NS/NAME",
            description = "Run nvidia-smi in this pod, and compare with its allocation. May be repeated.")
    List<String> pods = new ArrayList<>();

    @Option(names = "--server", paramLabel = "URL", description = "Compare this Berth's ledger with the cluster.")
    @Nullable
    String server;

    @Option(
            names = {"-f", "--file"},
            paramLabel = "FILE",
            description = "Instead, validate this manifest against the cluster. \"-\" is standard input.")
    @Nullable
    Path file;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            defaultValue = "table",
            description = "table, json or junit (default: table).")
    ReportOutput format;

    @Override
    public Integer call() throws InterruptedException, IOException, XMLStreamException {
        hami.validate();
        try {
            Report report = file == null ? ofCluster() : ofManifest(file);
            format.print(report, Output.standard());
            return report.findings() == 0 ? 0 : 1;
        } catch (KubernetesClientException e) {
            throw new Failure("the API server did not do as asked: " + ClusterException.describe(e), e);
        }
    }

    private Report ofManifest(Path manifest) {
        Berth.require(
                kube.command,
                claims.isEmpty() && pods.isEmpty() && server == null,
                "-f checks a file alone, without --claim, --pod or --server");
        List<JsonNode> objects;
        try (InputStream bytes = manifest.toString().equals("-") ? System.in : new FileInputStream(manifest.toFile())) {
            objects = Manifests.read(bytes);
        } catch (IOException e) {
            throw new ParameterException(kube.command.commandLine(), "cannot read " + e.getMessage());
        } catch (Unreadable e) {
            throw new ParameterException(
                    kube.command.commandLine(), Output.printable(manifest + ": " + e.getMessage()));
        }
        try (KubernetesClient client = Clients.connect(kube.config())) {
            ManifestCheck check = new ManifestCheck(client);
            return new Report(
                    null,
                    IntStream.range(0, objects.size())
                            .boxed()
                            .flatMap(i -> check.of(objects.get(i), i + 1).stream())
                            .toList());
        }
    }

    private Report ofCluster() throws InterruptedException {
        List<String> claimNames = claims.stream()
                .map(name -> Berth.namespaced(kube.command, "claim", name))
                .toList();
        List<String> podNames = pods.stream()
                .map(name -> Berth.namespaced(kube.command, "pod", name))
                .toList();
        ApiClient api = server == null ? null : ApiClient.at(kube.command, server);

        try (KubernetesClient client = Clients.connect(kube.config());
                InformerMirror mirror = ClusterOptions.mirror(client)) {
            Remit remit = hami.wholeCluster(client);
            LedgerCheck ledger = api == null ? null : new LedgerCheck(api::list, Preflight.clusterUid(client));
            return Report.of(
                    mirror,
                    remit,
                    new Report.Scope(claimNames, podNames, new PodShell(client), ledger, microShiftVersion(client)));
        }
    }

    private static @Nullable String microShiftVersion(KubernetesClient client) {
        ConfigMap version = client.configMaps()
                .inNamespace("kube-public")
                .withName("microshift-version")
                .get();
        return version == null
                ? null
                : version.getData()
                        .getOrDefault(
                                "version",
                                version.getData().get("major") + "."
                                        + version.getData().get("minor"));
    }
}
