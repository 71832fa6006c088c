package dev.berth.kube.client;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.Nulls;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.NodeCondition;
import io.fabric8.kubernetes.api.model.NodeStatus;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.resource.v1.OpaqueDeviceConfiguration;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.fabric8.kubernetes.client.vertx5.Vertx5HttpClientFactory;
import io.fabric8.kubernetes.model.jackson.Jackson2JdkTypesModule;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.WebSocketClientOptions;
import io.vertx.ext.web.client.WebClientOptions;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.json.JsonMapper;

/** Builds the fabric8 client that Berth runs on. */
public final class Clients {
    /** The API server sends a bookmark every minute, so a watch that is silent for longer is dead. */
    private static final int WATCH_SILENCE_SECONDS = 90;

    private Clients() {}

    public static KubernetesClient connect(Config config) {
        config.setRequestRetryBackoffLimit(0); // Each caller knows better what to do after a failure.
        config.setWatchReconnectInterval(50);
        config.setUserAgent("berth");
        JsonMapper slim = JsonMapper.builderWithJackson2Defaults()
                .addModule(new Jackson2JdkTypesModule())
                // Go writes some empty lists as null, such as a slice's devices.
                .changeDefaultNullHandling(nulls -> nulls.withValueNulls(Nulls.SKIP))
                .addMixIn(ObjectMeta.class, SlimMetadata.class)
                .addMixIn(Container.class, SlimContainer.class)
                .addMixIn(OpaqueDeviceConfiguration.class, VerbatimParameters.class)
                .addMixIn(NodeStatus.class, SlimNodeStatus.class)
                .addMixIn(NodeCondition.class, SlimNodeCondition.class)
                .build();
        return new KubernetesClientBuilder()
                .withConfig(config)
                .withKubernetesSerialization(new KubernetesSerialization(slim, true))
                .withHttpClientFactory(new Vertx5HttpClientFactory() {
                    @Override
                    protected void additionalConfig(
                            WebClientOptions http, WebSocketClientOptions watches, PoolOptions pool) {
                        watches.setReadIdleTimeout(WATCH_SILENCE_SECONDS);
                    }
                })
                .build();
    }

    /** fabric8 would read a driver's parameters as a Kubernetes object, and not write them back as they were. */
    private interface VerbatimParameters {
        @SuppressWarnings("UnusedMethod") // Jackson reads its annotation.
        @tools.jackson.databind.annotation.JsonDeserialize(using = ValueDeserializer.None.class, as = JsonNode.class)
        void setParameters(Object parameters);
    }

    // The bulk of most objects, none of which Berth reads. Berth only patches, so dropping it loses nothing.

    @JsonIgnoreProperties(value = "managedFields", ignoreUnknown = true)
    private interface SlimMetadata {}

    @JsonIgnoreProperties(
            value = {
                "env",
                "envFrom",
                "command",
                "args",
                "volumeMounts",
                "lifecycle",
                "securityContext",
                "livenessProbe",
                "readinessProbe",
                "startupProbe"
            },
            ignoreUnknown = true)
    private interface SlimContainer {}

    @JsonIgnoreProperties(
            value = {"images", "nodeInfo", "addresses", "runtimeHandlers"},
            ignoreUnknown = true)
    private interface SlimNodeStatus {}

    @JsonIgnoreProperties(
            value = {"lastHeartbeatTime", "lastTransitionTime"},
            ignoreUnknown = true)
    private interface SlimNodeCondition {}
}
