package dev.berth.app.check;

import static java.util.Objects.requireNonNull;

import dev.berth.core.Sources;
import dev.berth.core.state.NodeState;
import dev.berth.kube.hami.HamiRequests;
import dev.berth.kube.plugin.CountedGpus;
import dev.berth.schemas.PoolFacts;
import java.util.ArrayList;
import java.util.List;

/** Every GPU node publishes its devices, in a form that can be used. */
final class InventoryChecks {
    private static final String NODES = "gpu-nodes";
    private static final String CAPACITY = "capacity";
    private static final String POOLS = "pools";

    private InventoryChecks() {}

    static List<Result> of(Survey survey) {
        List<GpuNode> nodes = GpuNode.in(survey);
        List<Result> results = new ArrayList<>();
        if (nodes.isEmpty()) {
            results.add(Result.pass(NODES, "", "the cluster has no GPU nodes"));
        } else {
            List<Result> each = new ArrayList<>();
            nodes.forEach(node -> check(node, requireNonNull(survey.state().node(node.name())), each));
            results.addAll(Result.orPass(each, NODES, "each GPU node publishes its devices"));
        }
        for (PoolFacts pool : survey.state().pools().unsettled()) {
            results.add(Result.fail(
                    POOLS,
                    pool.getName(),
                    pool.getProblem() != null
                            ? "the pool is invalid: " + pool.getProblem()
                            : "the pool has not as many slices as its resourceSliceCount says",
                    "Restart the driver that publishes it, and read its log."));
        }
        return results;
    }

    private static void check(GpuNode gpuNode, NodeState node, List<Result> results) {
        String name = node.name();
        String unusable = node.signals().get(Sources.INVENTORY);
        long units = node.allocatable(HamiRequests.GPU) + node.allocatable(HamiRequests.GPU + ".shared");
        long labelled = GpuNode.labelledCards(node) * Math.max(1, GpuNode.number(node, "nvidia.com/gpu.replicas"));
        if (unusable != null && !node.lists()) {
            results.add(Result.note(
                    NODES,
                    name,
                    unusable + ". If it has cards of two models, annotate it " + CountedGpus.VOUCHED
                            + "=true for Berth to use them"));
        } else if (unusable != null) {
            results.add(Result.fail(
                    NODES,
                    name,
                    unusable,
                    "Restart the device plugin on the node. If it has gone from HAMi's to the stock one, annotate the node "
                            + CountedGpus.VOUCHED + "=true."));
        } else if (gpuNode.publishes().isEmpty()) {
            results.add(
                    Result.fail(
                            NODES,
                            name,
                            "it has " + gpuNode.sign()
                                    + ", but publishes no gpu.nvidia.com slice with devices, no HAMi annotation and no count",
                            "Check that a device plugin or NVIDIA's DRA driver runs on the node, and that nvidia-smi works there. HAMi's plugin needs the label gpu=on."));
        } else if (!node.lists()
                && units > 0
                && units < labelled
                && !"mixed".equals(node.label("nvidia.com/mig.strategy"))) {
            results.add(Result.note(
                    NODES,
                    name,
                    "its labels account for " + labelled + " of nvidia.com/gpu, and " + units
                            + " are allocatable: a card may have failed"));
        } else if (gpuNode.gpus() < GpuNode.labelledCards(node) && !GpuNode.countsInstances(node)) {
            results.add(Result.note(
                    NODES,
                    name,
                    "it publishes " + Result.count(gpuNode.gpus(), "GPU") + ", and its label nvidia.com/gpu.count says "
                            + GpuNode.labelledCards(node)));
        }
        node.devices().values().stream()
                .filter(device ->
                        !device.isPooled() && device.row().getSignals().isEmpty())
                .map(device -> device.device().getResource())
                .distinct()
                .filter(resource -> node.allocatable(resource) == 0)
                .forEach(resource -> results.add(Result.fail(
                        CAPACITY,
                        name,
                        "its cards are registered, but the kubelet advertises no " + resource
                                + ", so no pod can get one",
                        "Restart the device plugin on the node, so that it registers with the kubelet. HAMi's mock plugin never advertises "
                                + resource + ": patch it into the node's status.capacity and status.allocatable.")));
        if (node.devices().values().stream()
                .anyMatch(device ->
                        !device.device().getIdentified() && !device.rivals().isEmpty())) {
            results.add(
                    Result.note(
                            NODES,
                            name,
                            "it offers its cards both as a count and in a slice; Berth uses one way at a time, but kube-scheduler would give a card to both"));
        }
    }
}
