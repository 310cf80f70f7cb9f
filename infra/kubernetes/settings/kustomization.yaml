# What both jobs share. Edit the URLs and the images here.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

configMapGenerator:
  - name: faceshards
    literals:
      - SOURCE=s3://faceshards/sources/labels.csv
      - DATA=s3://faceshards/data
      - RUN=s3://faceshards/run
      - MODEL=clip_transformer

images:
  - {name: faceshards-worker, newName: registry.example.com/faceshards-worker, newTag: 0.1.0}
  - {name: faceshards-trainer, newName: registry.example.com/faceshards-trainer, newTag: 0.1.0}

patches:
  - path: pod.yaml
    target: {kind: Job|Deployment}
