package dev.berth.kube;

import java.util.List;

/** Optional kinds that Berth reads field by field, in whichever of their versions a server has. */
public enum UntypedKind {
    DEVICE_TAINT_RULE("resource.k8s.io", "devicetaintrules", false, "v1 v1beta2 v1alpha3"),
    HYPER_NODE("topology.volcano.sh", "hypernodes", false, "v1alpha1"),
    VOLCANO_GROUP("scheduling.volcano.sh", "podgroups", true, "v1beta1"),
    COSCHEDULING_GROUP("scheduling.x-k8s.io", "podgroups", true, "v1alpha1"),
    APP_GROUP("appgroup.diktyo.x-k8s.io", "appgroups", true, "v1alpha1"),
    NETWORK_TOPOLOGY("networktopology.diktyo.x-k8s.io", "networktopologies", true, "v1alpha1");

    private final String group;
    private final String plural;
    private final boolean namespaced;
    private final String versions;

    UntypedKind(String group, String plural, boolean namespaced, String versions) {
        this.group = group;
        this.plural = plural;
        this.namespaced = namespaced;
        this.versions = versions;
    }

    public String group() {
        return group;
    }

    public String plural() {
        return plural;
    }

    public boolean isNamespaced() {
        return namespaced;
    }

    /** Best first. */
    public List<String> versions() {
        return List.of(versions.split(" "));
    }
}
