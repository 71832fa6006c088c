package dev.berth.kube.dra;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Limits;
import dev.berth.kube.Pods;
import dev.berth.kube.Quantities;
import dev.berth.kube.Unreadable;
import dev.berth.kube.read.Observation;
import dev.berth.kube.read.Selectors;
import dev.berth.schemas.AllocatedDevice;
import dev.berth.schemas.AttributeRule;
import dev.berth.schemas.ClaimAllocation;
import dev.berth.schemas.ClaimFacts;
import dev.berth.schemas.ClaimSpec;
import dev.berth.schemas.ClaimUse;
import dev.berth.schemas.ObserveClaim;
import dev.berth.schemas.Selection;
import dev.berth.schemas.Want;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodResourceClaim;
import io.fabric8.kubernetes.api.model.PodResourceClaimStatus;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.resource.v1.AllocationResult;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceConstraint;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceRequest;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceRequestAllocationResult;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceSelector;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceSubRequest;
import io.fabric8.kubernetes.api.model.resource.v1.ExactDeviceRequest;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaimConsumerReference;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads resource claims, and pods' references to them. A claim's opaque configuration is never read into the log. */
public final class ClaimReader {
    private ClaimReader() {}

    public static List<ClaimUse> usesOf(Pod pod) {
        PodStatus status = pod.getStatus();
        if (pod.getSpec().getResourceClaims().isEmpty()
                && (status == null || status.getExtendedResourceClaimStatus() == null)) {
            return List.of();
        }
        Map<String, ClaimUse> uses = new LinkedHashMap<>();
        for (PodResourceClaim claim : pod.getSpec().getResourceClaims()) {
            Optional.ofNullable(nameOf(pod, claim))
                    .ifPresent(
                            name -> uses.putIfAbsent(name, new ClaimUse(name, claim.getResourceClaimName() == null)));
        }
        // kube-scheduler makes this one, to serve a request such as nvidia.com/gpu from a pool.
        if (status != null && status.getExtendedResourceClaimStatus() != null && Pods.nodeOf(pod) != null) {
            String name = pod.getMetadata().getNamespace() + "/"
                    + status.getExtendedResourceClaimStatus().getResourceClaimName();
            uses.putIfAbsent(name, new ClaimUse(name, true));
        }
        return List.copyOf(uses.values());
    }

    /** The claim's {@code namespace/name}; empty until it is made from its template; null if the pod needs none after all. */
    public static @Nullable String nameOf(Pod pod, PodResourceClaim claim) {
        String name = claim.getResourceClaimName();
        if (name == null) {
            PodResourceClaimStatus made = Stream.ofNullable(pod.getStatus())
                    .flatMap(status -> status.getResourceClaimStatuses().stream())
                    .filter(each -> each.getName().equals(claim.getName()))
                    .findFirst()
                    .orElse(null);
            if (made == null) {
                return "";
            }
            name = made.getResourceClaimName();
        }
        return name == null ? null : pod.getMetadata().getNamespace() + "/" + name;
    }

    public static Observation read(ResourceClaim claim) {
        if (ClaimMark.on(claim) > ClaimMark.HIGHEST) {
            return reduced(claim, "its annotation " + ClaimMark.ANNOTATION + " was set to more than any attempt");
        }
        try {
            return new Observation(
                    observe(
                            claim,
                            spec(claim),
                            claim.getMetadata().getDeletionTimestamp() == null ? null : "is being deleted"),
                    null);
        } catch (Unreadable e) {
            return reduced(claim, requireNonNull(e.getMessage()));
        }
    }

    /** For a claim that cannot be recorded whole: Berth never allocates it, but what it holds is charged. */
    public static Observation reduced(ResourceClaim claim, String problem) {
        return new Observation(
                observe(claim, new ClaimSpec(List.of(), List.of()), "cannot be used: " + problem),
                problem + ". Its pods stay pending");
    }

    /** One of a kind that Berth does not know is empty, which is no valid expression and so fails. */
    public static List<String> expressions(List<DeviceSelector> selectors) {
        return selectors.stream()
                .map(selector ->
                        selector.getCel() == null ? "" : selector.getCel().getExpression())
                .toList();
    }

    public static @Nullable AllocationResult allocationOf(ResourceClaim claim) {
        return claim.getStatus() == null ? null : claim.getStatus().getAllocation();
    }

    public static List<DeviceRequestAllocationResult> resultsOf(ResourceClaim claim) {
        AllocationResult allocation = allocationOf(claim);
        return allocation == null || allocation.getDevices() == null
                ? List.of()
                : allocation.getDevices().getResults();
    }

    public static List<ResourceClaimConsumerReference> consumersOf(ResourceClaim claim) {
        return claim.getStatus() == null ? List.of() : claim.getStatus().getReservedFor();
    }

    /** Null if all nodes reach the allocation. */
    public static @Nullable Selection reachOf(AllocationResult allocation) {
        return allocation.getNodeSelector() == null
                ? null
                : Selectors.of(allocation.getNodeSelector().getNodeSelectorTerms());
    }

    public static String deviceOf(DeviceRequestAllocationResult result) {
        return result.getDriver() + "/" + result.getPool() + "/" + result.getDevice();
    }

    /** Every way to serve each request, under the name that a result gives it. An alternative is read as a request. */
    public static List<Map<String, ExactDeviceRequest>> alternativesOf(ResourceClaim claim) {
        List<Map<String, ExactDeviceRequest>> requests = new ArrayList<>();
        for (DeviceRequest request : devicesOf(claim).getRequests()) {
            Map<String, ExactDeviceRequest> ways = new LinkedHashMap<>();
            Optional.ofNullable(request.getExactly()).ifPresent(exactly -> ways.put(request.getName(), exactly));
            for (DeviceSubRequest sub : request.getFirstAvailable()) {
                ExactDeviceRequest way = new ExactDeviceRequest(
                        false,
                        sub.getAllocationMode(),
                        sub.getCapacity(),
                        sub.getCount(),
                        sub.getDerivedAttributes(),
                        sub.getDeviceClassName(),
                        sub.getSelectors(),
                        sub.getTolerations());
                way.setAdditionalProperties(sub.getAdditionalProperties());
                ways.put(request.getName() + "/" + sub.getName(), way);
            }
            requests.add(ways);
        }
        return requests;
    }

    static DeviceClaim devicesOf(ResourceClaim claim) {
        return claim.getSpec() == null || claim.getSpec().getDevices() == null
                ? new DeviceClaim()
                : claim.getSpec().getDevices();
    }

    private static ObserveClaim observe(ResourceClaim claim, ClaimSpec spec, @Nullable String obstacle) {
        ObjectMeta metadata = claim.getMetadata();
        String owner = metadata.getOwnerReferences().stream()
                .filter(each -> Boolean.TRUE.equals(each.getController()))
                .map(OwnerReference::getUid)
                .findFirst()
                .orElse("");
        AllocationResult allocation = allocationOf(claim);
        ClaimAllocation seen = allocation == null
                ? null
                : new ClaimAllocation(
                        reachOf(allocation),
                        resultsOf(claim).stream()
                                .map(result -> new AllocatedDevice(
                                        result.getRequest(),
                                        deviceOf(result),
                                        Boolean.TRUE.equals(result.getAdminAccess()),
                                        result.getShareID() == null
                                                ? null
                                                : Quantities.thousandths(result.getConsumedCapacity())))
                                .toList(),
                        consumersOf(claim).stream()
                                .map(ResourceClaimConsumerReference::getUid)
                                .toList());
        return new ObserveClaim(
                new ClaimFacts(Pods.key(claim), metadata.getUid(), owner, spec, obstacle), ClaimMark.on(claim), seen);
    }

    private static ClaimSpec spec(ResourceClaim claim) throws Unreadable {
        List<List<Want>> requests = new ArrayList<>();
        for (Map<String, ExactDeviceRequest> ways : alternativesOf(claim)) {
            List<Want> wants = new ArrayList<>();
            for (Map.Entry<String, ExactDeviceRequest> way : ways.entrySet()) {
                wants.add(want(way.getKey(), way.getValue()));
            }
            if (wants.isEmpty()) {
                throw new Unreadable("a request has neither exactly nor firstAvailable");
            }
            requests.add(wants);
        }
        List<AttributeRule> rules = new ArrayList<>();
        for (DeviceConstraint constraint : devicesOf(claim).getConstraints()) {
            boolean distinct = constraint.getDistinctAttribute() != null;
            if (!distinct && constraint.getMatchAttribute() == null) {
                throw new Unreadable("a constraint has neither matchAttribute nor distinctAttribute");
            }
            rules.add(new AttributeRule(
                    constraint.getRequests(),
                    distinct ? constraint.getDistinctAttribute() : constraint.getMatchAttribute(),
                    distinct));
        }
        return new ClaimSpec(requests, rules);
    }

    private static Want want(String name, ExactDeviceRequest request) throws Unreadable {
        String mode = requireNonNullElse(request.getAllocationMode(), "ExactCount");
        List<String> unknown = new ArrayList<>(request.getAdditionalProperties().keySet());
        if (!request.getDerivedAttributes().isEmpty()) {
            unknown.add("derivedAttributes");
        }
        if (!mode.equals("ExactCount") && !mode.equals("All")) {
            unknown.add("the allocationMode " + Unreadable.quote(mode));
        }
        if (!unknown.isEmpty()) {
            throw new Unreadable("Berth does not support " + unknown.get(0) + ", in the request " + name);
        }
        Integer count = mode.equals("All")
                ? null
                : (int) Math.min(requireNonNullElse(request.getCount(), 1L), Limits.DEVICES_PER_POD);
        return new Want(
                name,
                request.getDeviceClassName(),
                expressions(request.getSelectors()),
                count,
                Boolean.TRUE.equals(request.getAdminAccess()),
                request.getTolerations().stream()
                        .flatMap(each -> Stream.ofNullable(Selectors.toleration(
                                each.getKey(), each.getOperator(), each.getValue(), each.getEffect())))
                        .toList(),
                request.getCapacity() == null
                        ? Map.of()
                        : Quantities.thousandths(request.getCapacity().getRequests()));
    }
}
