package dev.berth.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berth.kube.Remit;
import dev.berth.kube.client.Clients;
import dev.berth.scheduler.webhook.WebhookConfiguration;
import dev.berth.scheduler.webhook.WebhookServer;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.ServiceReference;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.WebhookClientConfig;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "webhook-config",
        description = "Print the MutatingWebhookConfiguration for this cluster's HAMi settings.")
final class WebhookConfigCommand implements Callable<Integer> {
    private static final int HTTPS = 443;

    @Option(
            names = "--service",
            paramLabel = "NS/NAME",
            description = "The Service whose port 443 leads to the webhook.")
    @Nullable
    String service;

    @Option(
            names = "--url",
            paramLabel = "URL",
            description = "Or its address, such as https://berth.example.com:8443.")
    @Nullable
    String url;

    @Option(
            names = "--ca-bundle",
            paramLabel = "F",
            required = true,
            description = "The certificate, in PEM, that the webhook's is signed by.")
    Path caBundle;

    @Mixin
    ClusterOptions kube;

    @Mixin
    RemitOptions remitOptions;

    @Override
    public Integer call() throws IOException {
        remitOptions.validate();
        WebhookClientConfig endpoint = endpoint();
        try (KubernetesClient client = Clients.connect(kube.config())) {
            Remit remit = remitOptions.load(client, kube.command.commandLine().getErr()::println);
            kube.command
                    .commandLine()
                    .getOut()
                    .println(client.getKubernetesSerialization().asYaml(WebhookConfiguration.of(remit, endpoint)));
        }
        return 0;
    }

    private WebhookClientConfig endpoint() throws IOException {
        Berth.require(kube.command, (service == null) != (url == null), "give either --service or --url");
        Berth.require(
                kube.command,
                service == null || service.matches("[-a-z0-9]+/[-a-z0-9]+"),
                "--service must be NAMESPACE/NAME");
        Berth.require(
                kube.command,
                url == null || url.matches("https://[^/?#]+/?"),
                "--url must be https://HOST or https://HOST:PORT");
        Berth.require(kube.command, Files.isRegularFile(caBundle), caBundle + " is not a file");
        String pem = new String(Files.readAllBytes(caBundle), UTF_8);
        // Anyone who may read the configuration would see a key.
        Berth.require(
                kube.command,
                pem.contains("BEGIN CERTIFICATE") && !pem.contains("PRIVATE KEY"),
                caBundle + " must hold certificates in PEM, and no key");
        WebhookClientConfig endpoint = new WebhookClientConfig();
        endpoint.setCaBundle(Base64.getEncoder()
                .encodeToString(pem.substring(pem.indexOf("-----BEGIN")).getBytes(UTF_8)));
        if (service != null) {
            String[] name = service.split("/", 2);
            endpoint.setService(new ServiceReference(name[1], name[0], WebhookServer.PATH, HTTPS));
        } else {
            endpoint.setUrl(requireNonNull(url).replaceFirst("/$", "") + WebhookServer.PATH);
        }
        return endpoint;
    }
}
