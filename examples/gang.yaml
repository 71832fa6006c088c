# Two pods that are placed together or not at all. This kind of gang needs no CRD.
apiVersion: batch/v1
kind: Job
metadata:
  name: gang
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  template:
    metadata:
      labels:
        kueue.x-k8s.io/pod-group-name: gang
      annotations:
        kueue.x-k8s.io/pod-group-total-count: "2"
    spec:
      schedulerName: berth
      restartPolicy: Never
      containers:
        - name: worker
          image: busybox
          command: [sleep, "3600"]
          resources:
            limits:
              nvidia.com/gpu: 2
