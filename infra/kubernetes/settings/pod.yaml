# Every pod runs unprivileged, with the settings and the store's credentials in its environment.
- op: add
  path: /spec/template/spec/automountServiceAccountToken
  value: false
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    runAsNonRoot: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
- op: add
  path: /spec/template/spec/containers/0/envFrom
  value:
    - configMapRef: {name: faceshards}
    - secretRef: {name: faceshards-store}
