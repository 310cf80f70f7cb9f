apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [dask.yaml, job.yaml]
components: [../settings]
labels:
  - pairs: {app.kubernetes.io/name: faceshards-build}
    includeTemplates: true
