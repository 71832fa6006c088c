# Lets a HyperNode's status list unhealthy nodes, which Volcano's own CRD would prune:
#   kubectl patch crd hypernodes.topology.volcano.sh --type json --patch-file deploy/hypernode-health-patch.yaml
# Apply it again after each upgrade of Volcano's CRDs.
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/unhealthyNodeNames
  value:
    type: array
    items: {type: string}
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/unhealthyNodes
  value:
    type: array
    items:
      type: object
      required: [name]
      properties:
        name: {type: string}
        reason: {type: string}
