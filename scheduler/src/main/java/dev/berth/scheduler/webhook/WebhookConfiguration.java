package dev.berth.scheduler.webhook;

import dev.berth.kube.Remit;
import dev.berth.kube.gang.GangRef;
import dev.berth.kube.plugin.CountedGpus;
import dev.berth.kube.read.DeviceRequests;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.LabelSelectorRequirement;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MatchCondition;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhook;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookBuilder;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfiguration;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.MutatingWebhookConfigurationBuilder;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.RuleWithOperations;
import io.fabric8.kubernetes.api.model.admissionregistration.v1.WebhookClientConfig;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.json.JsonMapper;

/**
 * Registers the webhook. A pod's scheduler cannot be changed later, so the webhook fails closed for the pods that it
 * would route. Match conditions keep it out of the way of all others.
 */
public final class WebhookConfiguration {
    public static final String NAME = "berth";

    private static final int TIMEOUT_SECONDS = 5;

    private WebhookConfiguration() {}

    public static MutatingWebhookConfiguration of(Remit remit, WebhookClientConfig endpoint) {
        List<String> resources = remit.hami().vendors().stream()
                .flatMap(vendor ->
                        Stream.concat(Stream.of(vendor.resources().count()), vendor.resources().shares().stream()))
                .toList();
        String wantsCards =
                "(!has(object.spec.nodeName) && ((has(object.spec.resourceClaims) && size(object.spec.resourceClaims) > 0) || "
                        + hasAny("annotations", GangRef.ANNOTATIONS) + " || "
                        + hasAny("labels", List.of(GangRef.COSCHEDULING_LABEL, GangRef.KUEUE_LABEL)) + ")) || "
                        + "(object.spec.containers + (has(object.spec.initContainers) ? object.spec.initContainers : [])).exists(c,"
                        + " has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(r,"
                        + " (r in " + literal(resources) + " || r.matches('^(" + CountedGpus.RESOURCES + "|"
                        + DeviceRequests.OTHER_VENDORS + ")$')) && string(c.resources.limits[r]) != '0'))";
        List<MutatingWebhook> webhooks =
                new ArrayList<>(List.of(webhook("route.berth.dev", "Fail", wantsCards, remit, endpoint)));
        if (remit.hami().vendors().stream()
                .anyMatch(vendor -> !vendor.defaults().environmentWithout().isEmpty())) {
            // HAMi's overwriteEnv hides the cards from pods that ask for none. That is no reason to hold them up.
            webhooks.add(webhook("hide-cards.berth.dev", "Ignore", "!(" + wantsCards + ")", remit, endpoint));
        }
        return new MutatingWebhookConfigurationBuilder()
                .withNewMetadata()
                .withName(NAME)
                .endMetadata()
                .withWebhooks(webhooks)
                .build();
    }

    private static MutatingWebhook webhook(
            String name, String failurePolicy, String condition, Remit remit, WebhookClientConfig endpoint) {
        LabelSelector notIgnored = new LabelSelector(
                List.of(new LabelSelectorRequirement("hami.io/webhook", "NotIn", List.of("ignore"))), Map.of());
        return new MutatingWebhookBuilder()
                .withName(name)
                .withAdmissionReviewVersions("v1")
                .withClientConfig(endpoint)
                .withFailurePolicy(failurePolicy)
                .withSideEffects("None")
                .withReinvocationPolicy("IfNeeded")
                .withTimeoutSeconds(TIMEOUT_SECONDS)
                .withNamespaceSelector(notIgnored)
                .withObjectSelector(notIgnored)
                .withRules(new RuleWithOperations(
                        List.of(""), List.of("v1"), List.of("CREATE"), List.of("pods"), "Namespaced"))
                .withMatchConditions(
                        new MatchCondition(
                                "object.spec.schedulerName in " + literal(new Admission(remit).routedFrom()),
                                "scheduler"),
                        // A static pod runs whether or not its mirror is admitted, and the ledger must see it.
                        new MatchCondition(
                                "!has(object.metadata.annotations) || !('kubernetes.io/config.mirror' in object.metadata.annotations) || !request.userInfo.username.startsWith('system:node:')",
                                "not-a-mirror"),
                        new MatchCondition(condition, "cards"))
                .build();
    }

    private static String hasAny(String field, List<String> keys) {
        return "(has(object.metadata." + field + ") && " + literal(keys) + ".exists(k, k in object.metadata." + field
                + "))";
    }

    /** A JSON list of strings is a CEL one too. */
    private static String literal(List<String> values) {
        return new JsonMapper().writeValueAsString(values);
    }
}
