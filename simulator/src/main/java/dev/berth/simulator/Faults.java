package dev.berth.simulator;

import io.fabric8.kubernetes.api.model.Pod;

/** Lets a test get between the stand-in's steps. To block is to pause the node; to throw is to fail the admission. */
public interface Faults {
    Faults NONE = (step, pod) -> {};

    enum Step {
        /** The kubelet is about to admit the pod, and has not called the plugin. */
        ADMIT,
        ERASE_GROUP,
        SET_PHASE,
        RELEASE_LOCK,
        /** The kubelet is about to report the admitted pod. */
        ACKNOWLEDGE
    }

    void before(Step step, Pod pod);
}
