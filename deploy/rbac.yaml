# What `berth run` needs, granted to the service account berth/berth.
apiVersion: v1
kind: Namespace
metadata:
  name: berth
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth
  namespace: berth
---
# All that --observe needs, and `berth check` without --pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-read
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, resourcequotas, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csinodes, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims, devicetaintrules]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  # These need not be installed.
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [appgroup.diktyo.x-k8s.io, networktopology.diktyo.x-k8s.io]
    resources: [appgroups, networktopologies]
    verbs: [list, watch]
  # HAMi's settings. Add the name that you give to --hami-config.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [hami-scheduler-device]
    verbs: [get, list]
  # `berth check` asks whether this is MicroShift.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [microshift-version]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-read
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-read}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-schedule
rules:
  # HAMi's decision on pods, its lock on nodes, and the late binding of volumes.
  - apiGroups: [""]
    resources: [pods, pods/status, nodes, persistentvolumes, persistentvolumeclaims]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  # Preemption.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  # Their phases, if Berth serves the scheduler name volcano.
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [patch]
  # From 1.36 on, writing an allocation also takes resourceclaims/binding.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/status, resourceclaims/binding]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # `berth handback` checks that the webhook is gone.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [berth]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-schedule
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-schedule}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth}
---
# In the namespace that --lease-namespace names.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-lease
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  # "berth." and the first --scheduler-name, with ".ingest" for that role without the scheduler.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth.berth, berth.berth.ingest, berth.hami-scheduler, berth.volcano]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-lease
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-lease}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth}
