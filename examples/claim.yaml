# One whole card of at least 40 GiB, through NVIDIA's DRA driver or `berth mock --dialect dra`.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: large-gpu
spec:
  devices:
    requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
          selectors:
            - cel:
                expression: device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('40Gi')) >= 0
---
apiVersion: v1
kind: Pod
metadata:
  name: claim
spec:
  schedulerName: berth
  resourceClaims:
    - name: gpu
      resourceClaimName: large-gpu
  containers:
    - name: main
      image: ubuntu:24.04
      command: [sleep, infinity]
      resources:
        claims:
          - name: gpu
