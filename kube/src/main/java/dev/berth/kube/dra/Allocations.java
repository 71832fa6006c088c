package dev.berth.kube.dra;

import static java.util.Objects.requireNonNull;

import dev.berth.core.place.Shares;
import dev.berth.kube.Catalog;
import dev.berth.kube.Quantities;
import dev.berth.kube.Unreadable;
import dev.berth.kube.read.Selectors;
import dev.berth.schemas.AllocatedDevice;
import dev.berth.schemas.ClaimGrant;
import dev.berth.schemas.ClaimHolding;
import dev.berth.schemas.Pooled;
import io.fabric8.kubernetes.api.model.resource.v1.AllocationResult;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceAllocationConfiguration;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceAllocationResult;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceClaimConfiguration;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceClass;
import io.fabric8.kubernetes.api.model.resource.v1.DeviceRequestAllocationResult;
import io.fabric8.kubernetes.api.model.resource.v1.ExactDeviceRequest;
import io.fabric8.kubernetes.api.model.resource.v1.ResourceClaim;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Writes a holding as a claim's allocation, and reads back what became of it. */
public final class Allocations {
    private Allocations() {}

    /** {@code devices} has each of the holding's, by id. Throws if one of the claim's classes is gone. */
    public static AllocationResult of(
            ResourceClaim claim, ClaimHolding holding, Map<String, Pooled> devices, Catalog catalog) throws Unreadable {
        Map<String, ExactDeviceRequest> ways = new HashMap<>();
        ClaimReader.alternativesOf(claim).forEach(ways::putAll);
        Map<String, ExactDeviceRequest> served = new LinkedHashMap<>();
        List<DeviceRequestAllocationResult> results = new ArrayList<>();
        for (ClaimGrant grant : holding.getGrants()) {
            ExactDeviceRequest request = requireNonNull(ways.get(grant.getRequest()));
            served.put(grant.getRequest(), request);
            results.add(result(Shares.result(grant), requireNonNull(devices.get(grant.getDevice())), request));
        }
        AllocationResult allocation = new AllocationResult();
        allocation.setDevices(new DeviceAllocationResult(configuration(claim, served, catalog), results));
        allocation.setNodeSelector(holding.getReach() == null ? null : Selectors.write(holding.getReach()));
        if (results.stream().anyMatch(result -> !result.getBindingConditions().isEmpty())) {
            allocation.setAllocationTimestamp(
                    Instant.now().truncatedTo(ChronoUnit.SECONDS).toString());
        }
        return allocation;
    }

    /** The feature gate for want of which the server has silently stored less than these devices need, if there is one. */
    public static @Nullable String closedGate(ResourceClaim claim, Map<String, Pooled> devices) {
        Map<String, ExactDeviceRequest> ways = new HashMap<>();
        ClaimReader.alternativesOf(claim).forEach(ways::putAll);
        for (DeviceRequestAllocationResult result : ClaimReader.resultsOf(claim)) {
            Pooled device = devices.get(ClaimReader.deviceOf(result));
            ExactDeviceRequest request = ways.get(result.getRequest());
            if (request != null && Boolean.TRUE.equals(request.getAdminAccess())) {
                if (!Boolean.TRUE.equals(result.getAdminAccess())) {
                    return "DRAAdminAccess";
                }
            } else if (device != null && device.getShareable() && result.getShareID() == null) {
                return "DRAConsumableCapacity";
            }
            if (device != null
                    && !device.getReadyConditions().isEmpty()
                    && result.getBindingConditions().isEmpty()) {
                return "DRADeviceBindingConditions";
            }
        }
        return null;
    }

    /** A binding failure condition that a driver has reported, if there is one. */
    public static Optional<String> failure(ResourceClaim claim) {
        return ClaimReader.resultsOf(claim).stream()
                .flatMap(result -> result.getBindingFailureConditions().stream()
                        .filter(condition -> isTrue(claim, result, condition)))
                .findFirst();
    }

    /** A binding condition that a driver has yet to report, if there is one. */
    public static Optional<String> awaited(ResourceClaim claim) {
        return ClaimReader.resultsOf(claim).stream()
                .flatMap(result ->
                        result.getBindingConditions().stream().filter(condition -> !isTrue(claim, result, condition)))
                .findFirst();
    }

    private static boolean isTrue(ResourceClaim claim, DeviceRequestAllocationResult result, String type) {
        return claim.getStatus().getDevices().stream()
                .filter(status -> status.getDriver().equals(result.getDriver())
                        && status.getPool().equals(result.getPool())
                        && status.getDevice().equals(result.getDevice())
                        && (status.getShareID() == null || status.getShareID().equals(result.getShareID())))
                .flatMap(status -> status.getConditions().stream())
                .anyMatch(condition -> condition.getType().equals(type)
                        && condition.getStatus().equals("True"));
    }

    private static DeviceRequestAllocationResult result(
            AllocatedDevice granted, Pooled device, ExactDeviceRequest request) {
        String id = granted.getDevice();
        DeviceRequestAllocationResult result = new DeviceRequestAllocationResult();
        result.setRequest(granted.getRequest());
        result.setDriver(id.substring(0, id.indexOf('/')));
        result.setPool(id.substring(id.indexOf('/') + 1, id.lastIndexOf('/')));
        result.setDevice(id.substring(id.lastIndexOf('/') + 1));
        result.setAdminAccess(granted.getAdmin() ? true : null);
        // The controller that evicts pods from tainted devices reads them here.
        result.setTolerations(request.getTolerations());
        result.setBindingConditions(device.getReadyConditions());
        result.setBindingFailureConditions(device.getFailureConditions());
        Map<String, Long> consumed = granted.getConsumed();
        if (consumed != null) {
            result.setShareID(UUID.randomUUID().toString());
            consumed.forEach(
                    (name, amount) -> result.getConsumedCapacity().put(name, Quantities.ofThousandths(amount)));
        }
        return result;
    }

    /** The classes' entries, each once, then those of the claim that concern what was chosen. */
    private static List<DeviceAllocationConfiguration> configuration(
            ResourceClaim claim, Map<String, ExactDeviceRequest> served, Catalog catalog) throws Unreadable {
        Map<String, List<String>> requestsByClass = new LinkedHashMap<>();
        served.forEach((name, request) -> requestsByClass
                .computeIfAbsent(request.getDeviceClassName(), unused -> new ArrayList<>())
                .add(name));
        List<DeviceAllocationConfiguration> entries = new ArrayList<>();
        for (Map.Entry<String, List<String>> each : requestsByClass.entrySet()) {
            DeviceClass deviceClass = catalog.get(DeviceClass.class, each.getKey());
            if (deviceClass == null) {
                throw new Unreadable("has lost its device class " + each.getKey());
            }
            deviceClass
                    .getSpec()
                    .getConfig()
                    .forEach(entry -> entries.add(
                            new DeviceAllocationConfiguration(entry.getOpaque(), each.getValue(), "FromClass")));
        }
        for (DeviceClaimConfiguration entry : ClaimReader.devicesOf(claim).getConfig()) {
            if (entry.getRequests().isEmpty()
                    || entry.getRequests().stream().anyMatch(name -> !name.contains("/") || served.containsKey(name))) {
                entries.add(new DeviceAllocationConfiguration(entry.getOpaque(), entry.getRequests(), "FromClaim"));
            }
        }
        return entries;
    }
}
