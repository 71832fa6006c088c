package dev.berth.app.check;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.Attributes;
import dev.berth.core.state.Claims;
import dev.berth.core.state.DeviceState;
import dev.berth.core.state.NodeState;
import dev.berth.kube.Pods;
import dev.berth.kube.dra.ClaimReader;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.schemas.Certainty;
import dev.berth.schemas.Holding;
import dev.berth.schemas.PodRow;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A running pod sees the cards that it was given, and no others. */
public record PodCheck(Shell shell, Survey survey) {
    private static final String POD = "pod";
    private static final Pattern LISTED = Pattern.compile("(?m)^[ \\t]*(GPU|MIG) .*\\(UUID: ([^)\\s]+)\\)");
    private static final Pattern DEVICE_FILE = Pattern.compile("nvidia.*|nvgpu|nvhost-gpu|dxg");

    /** Runs a command in a container. */
    public interface Shell {
        record Ran(boolean succeeded, String output) {}

        Ran run(Pod pod, String container, String... command);
    }

    /** One GPU or MIG instance that a container was given. Either UUID is empty where nothing says it. */
    private record Unit(String id, String resource, String card, String uuid) {
        boolean nvidia() {
            return resource.contains("nvidia") || resource.contains("hami");
        }
    }

    public List<Result> of(String name) {
        Pod pod = survey.mirror().pod(name);
        PodRow row = pod == null ? null : survey.state().pod(Pods.uid(pod));
        if (pod == null
                || row == null
                || row.getHolding() == null
                || !Pods.phase(pod).equals("Running")) {
            return List.of(Result.fail(
                    POD,
                    name,
                    pod == null ? "it does not exist" : "it is " + Pods.phase(pod) + ", not Running",
                    "Name a running pod. If it waits, `berth why " + name + "` says for what."));
        }
        List<Result> results = new ArrayList<>();
        List<Container> containers = Pods.containers(pod);
        for (int position = 0; position < containers.size(); position++) {
            Set<Unit> units = unitsOf(pod, row, position);
            if (!units.isEmpty() && !HamiRequests.isPassing(pod, position)) {
                inspect(pod, containers.get(position).getName(), units, results);
            }
        }
        if (results.isEmpty()) {
            return List.of(Result.fail(
                    POD,
                    name,
                    "none of its running containers is known to hold a GPU",
                    "Give a container a limit of nvidia.com/gpu, or name the pod's claim in its resources.claims."));
        }
        Map<String, String> cdi = new TreeMap<>(pod.getMetadata().getAnnotations());
        cdi.keySet().removeIf(key -> !key.startsWith("cdi.k8s.io/"));
        results.add(Result.note(POD, name, "CDI annotations: " + (cdi.isEmpty() ? "none" : cdi)));
        return results;
    }

    private void inspect(Pod pod, String container, Set<Unit> units, List<Result> results) {
        String subject = Pods.key(pod) + "/" + container;
        if (pod.getStatus().getContainerStatuses().stream()
                .anyMatch(status -> status.getName().equals(container)
                        && status.getState() != null
                        && status.getState().getRunning() == null)) {
            results.add(Result.fail(POD, subject, "it is not running", "Read its log with `kubectl logs --previous`."));
            return;
        }
        if (units.stream().noneMatch(Unit::nvidia)) {
            results.add(Result.note(POD, subject, "its GPUs are not NVIDIA's, so nvidia-smi was not run"));
            return;
        }
        Shell.Ran smi = shell.run(pod, container, "nvidia-smi", "-L");
        results.add(
                smi.succeeded()
                        ? compare(subject, units, smi.output(), isTimeSliced(pod))
                        : Result.fail(
                                POD,
                                subject,
                                "nvidia-smi failed: "
                                        + smi.output()
                                                .strip()
                                                .lines()
                                                .findFirst()
                                                .orElse("it said nothing"),
                                "The runtime adds nvidia-smi with the cards. Give the pod the nvidia runtime class or, for DRA, enable CDI in the container runtime."));
        Shell.Ran dev = shell.run(pod, container, "ls", "/dev");
        String files = dev.output()
                .lines()
                .filter(DEVICE_FILE.asMatchPredicate())
                .map(file -> "/dev/" + file)
                .collect(Collectors.joining(" "));
        results.add(Result.note(
                POD,
                subject,
                "device files: " + (!dev.succeeded() ? "could not be listed" : files.isEmpty() ? "none" : files)));
        Shell.Ran variable = shell.run(pod, container, "printenv", "CUDA_VISIBLE_DEVICES");
        String value = variable.succeeded()
                ? "=" + variable.output().strip()
                : variable.output().isBlank() ? " is not set" : " could not be read";
        results.add(Result.note(POD, subject, "CUDA_VISIBLE_DEVICES" + value));
    }

    /** A card in MIG mode is listed above its instances, and is no unit itself. */
    private static Result compare(String subject, Set<Unit> units, String listing, boolean timeSliced) {
        Set<String> cards = new TreeSet<>();
        Set<String> seen = new TreeSet<>();
        String card = "";
        for (MatchResult line : LISTED.matcher(listing).results().toList()) {
            if (line.group(1).equals("GPU")) {
                card = line.group(2);
                cards.add(card);
            } else {
                seen.remove(card);
            }
            seen.add(line.group(2));
        }
        Set<String> given = units.stream().map(Unit::card).collect(Collectors.toCollection(TreeSet::new));
        boolean named = !given.contains("");
        // Two replicas of a time-sliced count may be one card.
        boolean countAgrees =
                seen.size() == units.size() || (timeSliced && !seen.isEmpty() && seen.size() < units.size());
        boolean namesAgree = (!named || cards.equals(given))
                && units.stream().allMatch(unit -> unit.uuid().isEmpty() || seen.contains(unit.uuid()));
        String sees = "nvidia-smi shows " + Result.count(seen.size(), "GPU") + " " + seen;
        return countAgrees && namesAgree
                ? Result.pass(POD, subject, sees + (named ? ", as allocated" : ", as many as allocated"))
                : Result.fail(
                        POD,
                        subject,
                        sees + ", but it was given " + units.size()
                                + (named
                                        ? " "
                                                + units.stream()
                                                        .map(unit -> unit.uuid().isEmpty() ? unit.card() : unit.uuid())
                                                        .sorted()
                                                        .toList()
                                        : ""),
                        "A privileged container, or NVIDIA_VISIBLE_DEVICES in its spec, overrides the allocation. If it has neither, recreate the pod.");
    }

    private boolean isTimeSliced(Pod pod) {
        NodeState node = survey.state().node(requireNonNull(Pods.nodeOf(pod)));
        return node != null
                && !node.lists()
                && !requireNonNullElse(node.label("nvidia.com/gpu.replicas"), "1")
                        .equals("1");
    }

    private Set<Unit> unitsOf(Pod pod, PodRow row, int position) {
        Holding holding = requireNonNull(row.getHolding());
        Set<Unit> units = new LinkedHashSet<>();
        if (holding.getCertainty() == Certainty.NAMED) {
            holding.getGrants().stream()
                    .filter(grant -> grant.getContainer() == position)
                    .forEach(grant -> units.add(new Unit(
                            grant.getDevice() + grant.getSlice(), grant.getResource(), grant.getDevice(), "")));
        } else {
            row.getPod().getDemand().getAsks().stream()
                    .filter(ask -> ask.getContainer() == position)
                    .forEach(ask -> IntStream.range(0, ask.getCount())
                            .forEach(i -> units.add(new Unit(ask.getResource() + i, ask.getResource(), "", ""))));
        }
        for (var used : Optional.ofNullable(Pods.containers(pod).get(position).getResources())
                .map(ResourceRequirements::getClaims)
                .orElse(List.of())) {
            String request = requireNonNullElse(used.getRequest(), "");
            pod.getSpec().getResourceClaims().stream()
                    .filter(claim -> claim.getName().equals(used.getName()))
                    .flatMap(claim -> Stream.ofNullable(ClaimReader.nameOf(pod, claim)))
                    .flatMap(claim -> Claims.grantsOf(survey.state().claims().named(claim)).stream())
                    .filter(grant -> request.isEmpty() || (grant.getRequest() + "/").startsWith(request + "/"))
                    .flatMap(grant -> Stream.ofNullable(survey.state().pools().device(grant.getDevice())))
                    .filter(DeviceState::isGpu)
                    .forEach(device -> units.add(new Unit(
                            device.id(),
                            device.device().getResource(),
                            device.card(),
                            device.device().getAttributes().getOrDefault(Attributes.UUID, ""))));
        }
        return units;
    }
}
