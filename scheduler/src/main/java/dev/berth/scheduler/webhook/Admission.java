package dev.berth.scheduler.webhook;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Capacities;
import dev.berth.kube.Pods;
import dev.berth.kube.Remit;
import dev.berth.kube.gang.GangRef;
import dev.berth.kube.hami.HamiDecision;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.kube.hami.Vendor;
import dev.berth.kube.plugin.CountedGpus;
import dev.berth.kube.read.DeviceRequests;
import dev.berth.kube.read.UnbuiltConstraints;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What becomes of a pod that is being created. */
record Admission(Remit remit) {
    /** Why the pod is refused, or nothing; and what its creator should know. */
    record Ruling(List<String> refusals, List<String> warnings) {}

    /** The schedulers whose GPU pods are Berth's to route. */
    List<String> routedFrom() {
        return Stream.concat(Stream.of("default-scheduler", "hami-scheduler"), remit.schedulerNames().stream())
                .distinct()
                .toList();
    }

    /** Changes the pod in place. */
    Ruling review(Pod pod) {
        PodSpec spec = pod.getSpec();
        if (!routedFrom().contains(requireNonNullElse(spec.getSchedulerName(), "default-scheduler"))) {
            return new Ruling(List.of(), List.of());
        }
        remit.hami()
                .vendors()
                .forEach(vendor -> Pods.containers(pod).forEach(container -> applyDefaults(spec, container, vendor)));
        List<String> refusals = new ArrayList<>(DeviceRequests.problems(pod, remit.hami()));
        // The default scheduler would bind a pod of HAMi's other vendors without its device. With Berth it waits.
        boolean otherVendor = DeviceRequests.unserved(pod, remit.hami()).stream()
                .anyMatch(resource -> resource.matches(DeviceRequests.OTHER_VENDORS));
        if (refusals.isEmpty()
                && !otherVendor
                && DeviceRequests.asks(pod, remit.hami()).isEmpty()) {
            // Two schedulers that allocate claims can give one device to both, and a gang needs all of its members in
            // one scheduler. A pod that names its node needs none.
            return (spec.getResourceClaims().isEmpty() && GangRef.of(pod) == null) || Pods.nodeOf(pod) != null
                    ? new Ruling(List.of(), List.of())
                    : route(pod, refusals);
        }
        if (Pods.nodeOf(pod) != null) {
            refusals.add(
                    "spec.nodeName would bypass the choice of cards; use a nodeSelector on kubernetes.io/hostname");
        }
        HamiDecision.cardKeys(pod)
                .forEach(key -> refusals.add("the annotation " + key + " is the scheduler's to write; remove it"));
        return route(pod, refusals);
    }

    private Ruling route(Pod pod, List<String> refusals) {
        if (!remit.serves(pod)) {
            pod.getSpec().setSchedulerName(remit.name());
        }
        List<String> warnings = new ArrayList<>();
        UnbuiltConstraints.of(pod, remit.hami()).forEach(why -> warnings.add("the pod will stay pending: " + why));
        Pods.containers(pod).stream()
                .filter(each -> each.getSecurityContext() != null
                        && Boolean.TRUE.equals(each.getSecurityContext().getPrivileged()))
                .forEach(each -> warnings.add(
                        "container " + each.getName() + " is privileged, so it sees every card of its node"));
        return new Ruling(refusals, warnings);
    }

    private static void applyDefaults(PodSpec spec, Container container, Vendor vendor) {
        Vendor.Resources names = vendor.resources();
        Vendor.Defaults defaults = vendor.defaults();
        Predicate<String> has = resource -> HamiRequests.quantity(container, resource) != null;
        if (!has.test(names.count())
                && defaults.count() > 0
                && names.shares().stream().anyMatch(share -> HamiRequests.amount(container, share) > 0)) {
            ask(container, names.count(), defaults.count());
        }
        if (HamiRequests.amount(container, names.count()) == 0) {
            // The stock plugin's other resources give a container GPUs through this very variable.
            if (container.getResources() == null
                    || container.getResources().getLimits().keySet().stream()
                            .noneMatch(name -> !name.equals(names.count()) && CountedGpus.isCounted(name))) {
                defaults.environmentWithout().forEach((name, value) -> setEnvironment(container, name, value));
            }
            return;
        }
        boolean wholeMemory = has.test(names.percent())
                ? HamiRequests.amount(container, names.percent()) == 100
                : !has.test(names.memory());
        if (defaults.exclusive() && wholeMemory && !has.test(names.cores())) {
            ask(container, names.cores(), Capacities.CORES_PER_CARD);
        }
        if (has.test(names.priority())) {
            setEnvironment(
                    container, "CUDA_TASK_PRIORITY", Long.toString(HamiRequests.amount(container, names.priority())));
        }
        defaults.environment().forEach((name, value) -> setEnvironment(container, name, value));
        if (spec.getRuntimeClassName() == null && !defaults.runtimeClass().isEmpty()) {
            spec.setRuntimeClassName(defaults.runtimeClass());
        }
    }

    private static void ask(Container container, String resource, long amount) {
        Quantity quantity = new Quantity(Long.toString(amount));
        container.getResources().getLimits().put(resource, quantity);
        container.getResources().getRequests().put(resource, quantity);
    }

    /** Safe to repeat, as the API server may call a webhook again. */
    private static void setEnvironment(Container container, String name, String value) {
        container.getEnv().removeIf(variable -> name.equals(variable.getName()));
        container.getEnv().add(new EnvVar(name, value, null));
    }
}
