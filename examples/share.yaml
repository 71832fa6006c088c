# 3,000 MiB and 30% of the compute of one card.
apiVersion: v1
kind: Pod
metadata:
  name: share
spec:
  schedulerName: berth
  containers:
    - name: main
      image: ubuntu:24.04
      command: [sleep, infinity]
      resources:
        limits:
          nvidia.com/gpu: 1
          nvidia.com/gpumem: 3000
          nvidia.com/gpucores: 30
