apiVersion: batch/v1
kind: Job
metadata:
  name: faceshards-build
spec:
  # Each try goes on from the work that the last one finished.
  backoffLimit: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: build
          image: faceshards-worker
          command: [python, -m, pipelines.run]
          args:
            - --source=$(SOURCE)
            - --output=$(DATA)
            - --runner=DaskRunner
            - --dask_client_address=tcp://faceshards-scheduler:8786
          resources:
            requests: {cpu: "1", memory: 3Gi}
