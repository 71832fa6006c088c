package dev.berth.simulator;

import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.resource.v1.CELDeviceSelector;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceClass;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceClassBuilder;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceSelector;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaimBuilder;

/** The device class of NVIDIA's DRA driver, and claims on it. */
public final class MockClaims {
    /** Also the name of its class of whole cards. */
    public static final String DRIVER = "gpu.nvidia.com";

    private MockClaims() {}

    public static DeviceClass deviceClass() {
        String expression = "device.driver == '" + DRIVER + "' && device.attributes['" + DRIVER + "'].type == 'gpu'";
        return new DeviceClassBuilder()
                .withMetadata(new ObjectMetaBuilder().withName(DRIVER).build())
                .withNewSpec()
                .withSelectors(new DeviceSelector(new CELDeviceSelector(expression)))
                .endSpec()
                .build();
    }

    public static ResourceClaim claim(String namespace, String name, long cards) {
        return new ResourceClaimBuilder()
                .withMetadata(new ObjectMetaBuilder()
                        .withNamespace(namespace)
                        .withName(name)
                        .build())
                .withNewSpec()
                .withNewDevices()
                .addNewRequest()
                .withName("gpu")
                .withNewExactly()
                .withDeviceClassName(DRIVER)
                .withCount(cards)
                .endExactly()
                .endRequest()
                .endDevices()
                .endSpec()
                .build();
    }

    static String sliceName(String node) {
        return node + "-berth-mock";
    }
}
