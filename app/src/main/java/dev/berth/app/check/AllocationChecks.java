package dev.berth.app.check;

import static java.util.Objects.requireNonNull;

import dev.berth.api.AllocationItem;
import dev.berth.api.DeviceItem;
import dev.berth.core.Selections;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.kube.Pods;
import dev.berth.kube.dra.ClaimMark;
import dev.berth.kube.dra.ClaimReader;
import dev.berth.kube.dra.PoolReader;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.ClaimRow;
import dev.berth.schemas.ClaimUse;
import dev.berth.schemas.Grant;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodRow;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceRequestAllocationResult;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceSlice;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What pods and claims hold exists, and is held once. */
final class AllocationChecks {
    private static final String ALLOCATIONS = "allocations";
    private static final String OVERBOOKING = "overbooking";
    private static final String CLAIM = "claim";
    private static final int HOLDERS_SHOWN = 8;

    private AllocationChecks() {}

    static List<Result> of(Survey survey) {
        Set<String> drivers = survey.mirror().list(ResourceSlice.class).stream()
                .map(slice -> slice.getSpec().getDriver())
                .collect(Collectors.toSet());
        List<Result> results = new ArrayList<>();
        survey.claims().forEach(claim -> checkClaim(survey, claim, drivers, results));
        survey.holders()
                .filter(holder -> holder.pod() != null)
                .forEach(holder -> checkPod(survey, holder.node(), requireNonNull(holder.pod()), results));
        List<Result> all = new ArrayList<>(Result.orPass(
                results,
                ALLOCATIONS,
                "what is held exists, in " + Result.count(survey.holders().count(), "allocation")));
        all.addAll(Result.orPass(
                overbooked(survey),
                OVERBOOKING,
                "none of " + Result.count(survey.devices().count(), "device") + " is overbooked"));
        return all;
    }

    static Result isAllocated(Survey survey, String name) {
        ResourceClaim claim = survey.mirror().get(ResourceClaim.class, name);
        if (claim == null) {
            return Result.fail(
                    CLAIM,
                    name,
                    "it does not exist",
                    "A claim from a template has a generated name: see the pod's status.resourceClaimStatuses.");
        }
        return ClaimReader.allocationOf(claim) == null
                ? Result.fail(
                        CLAIM,
                        name,
                        "it is not allocated",
                        "A claim is allocated when its first pod is placed. `berth why` says what that pod waits for.")
                : Result.pass(
                        CLAIM,
                        name,
                        "it has "
                                + ClaimReader.resultsOf(claim).stream()
                                        .map(ClaimReader::deviceOf)
                                        .collect(Collectors.joining(", ")));
    }

    private static void checkClaim(Survey survey, ResourceClaim claim, Set<String> drivers, List<Result> results) {
        String name = Pods.key(claim);
        for (DeviceRequestAllocationResult result : ClaimReader.resultsOf(claim)) {
            String missing = missing(survey, claim, result, drivers);
            if (missing != null) {
                results.add(
                        Result.fail(
                                ALLOCATIONS,
                                name,
                                "its allocation names " + missing + ", which does not exist",
                                "If the driver is down, restart it. If the device is gone for good, delete the claim's pods, so that it is allocated anew."));
            }
        }
        if (ClaimReader.allocationOf(claim) != null
                && (!claim.hasFinalizer(ClaimMark.FINALIZER)
                        || ClaimReader.consumersOf(claim).isEmpty())) {
            String lack = claim.hasFinalizer(ClaimMark.FINALIZER)
                    ? "is reserved for no pod"
                    : "lacks the finalizer " + ClaimMark.FINALIZER;
            results.add(Result.note(
                    ALLOCATIONS,
                    name,
                    "it is allocated but " + lack + ", so it keeps its devices until it is deleted"));
        }
    }

    private static @Nullable String missing(
            Survey survey, ResourceClaim claim, DeviceRequestAllocationResult result, Set<String> drivers) {
        String pool = result.getDriver() + "/" + result.getPool();
        List<ResourceSlice> slices = PoolReader.current(survey.mirror().slicesOf(pool));
        if (!drivers.contains(result.getDriver())) {
            return "the driver " + result.getDriver();
        } else if (slices.isEmpty()) {
            return "the pool " + pool;
        } else if (slices.stream()
                .flatMap(slice -> slice.getSpec().getDevices().stream())
                .noneMatch(device -> device.getName().equals(result.getDevice()))) {
            return "the device " + ClaimReader.deviceOf(result);
        }
        // The API server also takes a request's own name where one of its alternatives belongs.
        return ClaimReader.alternativesOf(claim).stream().anyMatch(ways -> ways.containsKey(result.getRequest()))
                ? null
                : "the request " + result.getRequest();
    }

    private static void checkPod(Survey survey, NodeState node, PodRow row, List<Result> results) {
        String name = Pods.key(row.getPod());
        Holding holding = requireNonNull(row.getHolding());
        if (holding.getCertainty() == Certainty.UNKNOWN) {
            results.add(Result.fail(
                    ALLOCATIONS,
                    name,
                    "it has GPUs of " + node.name() + ", and no annotation that can be read says which",
                    "It bypassed the scheduler, or its annotation was edited. Recreate it without spec.nodeName."));
        }
        holding.getGrants().stream()
                .map(Grant::getDevice)
                .distinct()
                .filter(card ->
                        !node.devices().containsKey(card) && node.signals().isEmpty())
                .forEach(card -> results.add(Result.fail(
                        ALLOCATIONS,
                        name,
                        "it holds the card " + card + ", which " + node.name() + " does not list",
                        "Run nvidia-smi on the node: the card may have fallen off the bus. Then recreate the pod.")));
        for (ClaimUse use : row.getPod().getTerminating()
                ? List.<ClaimUse>of()
                : row.getPod().getClaims()) {
            ClaimRow claim = survey.state().claims().named(use.getName());
            ClaimHolding held = claim == null ? null : claim.getHolding();
            boolean reserved =
                    held != null && held.getConsumers().contains(row.getPod().getUid());
            if (held == null
                    || !reserved
                    || (node.facts() != null && !Selections.matches(held.getReach(), node::label))) {
                String problem = held == null
                        ? "is not allocated"
                        : reserved ? "was allocated for another node" : "is not reserved for it";
                results.add(
                        Result.fail(
                                ALLOCATIONS,
                                name,
                                "it is on " + node.name() + ", but its claim "
                                        + (use.getName().isEmpty() ? "from a template" : use.getName()) + " " + problem,
                                "The kubelet cannot start it. Recreate it without spec.nodeName, for a scheduler that allocates claims."));
            }
        }
    }

    private static boolean fitsWithoutInitContainers(DeviceState device) {
        List<Grant> lasting = device.node().holders().values().stream()
                .flatMap(row -> requireNonNull(row.getHolding()).getGrants().stream())
                .filter(grant -> grant.getDevice().equals(device.id()) && !grant.getPassing())
                .toList();
        return device.overbooked()
                && device.device().getCapacity().entrySet().stream()
                        .allMatch(whole -> lasting.stream()
                                        .mapToLong(grant -> grant.getAmounts().getOrDefault(whole.getKey(), 0L))
                                        .sum()
                                <= whole.getValue());
    }

    /** A count is overbooked as a whole, so it is one finding. */
    private static List<Result> overbooked(Survey survey) {
        Map<String, Result> results = new LinkedHashMap<>();
        Map<String, List<String>> holders = new HashMap<>();
        survey.holders()
                .map(holder -> AllocationItem.of("", holder))
                .forEach(item -> item.devices()
                        .forEach(share -> holders.computeIfAbsent(share.id(), id -> new ArrayList<>())
                                .add(item.namespace() + "/"
                                        + (item.pod() != null
                                                ? item.pod()
                                                : item.claims().get(0)))));
        survey.devices()
                .filter(device -> DeviceItem.of("", survey.state(), device).conflict())
                .forEach(device -> {
                    NodeState node = device.node();
                    String resource = device.device().getResource();
                    boolean identified = device.device().getIdentified();
                    String subject = identified ? device.displayId() : node.name() + " " + resource;
                    String detail = identified
                            ? "more of it is held than there is, by "
                                    + holders.getOrDefault(subject, List.of()).stream()
                                            .distinct()
                                            .limit(HOLDERS_SHOWN)
                                            .collect(Collectors.joining(", "))
                            : "pods hold " + node.used(resource) + ", and " + node.allocatable(resource)
                                    + " are allocatable";
                    results.putIfAbsent(
                            subject,
                            identified && !device.isPooled() && fitsWithoutInitContainers(device)
                                    ? Result.note(
                                            OVERBOOKING,
                                            subject,
                                            "it is overbooked only if init containers count, which HAMi 2.10 forgets once they end; Berth grants no more of it")
                                    : Result.fail(
                                            OVERBOOKING,
                                            subject,
                                            detail,
                                            "Delete one of the pods. Unless a card has failed, two schedulers serve these devices: keep only one."));
                });
        return List.copyOf(results.values());
    }
}
