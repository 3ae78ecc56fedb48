# A patch for every workload: no root, no privileges, and nothing writable but its volumes.
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
- op: add
  path: /spec/template/spec/automountServiceAccountToken
  value: false
# The links would set FLOWER_PORT to a URL, and Flower reads that variable.
- op: add
  path: /spec/template/spec/enableServiceLinks
  value: false
