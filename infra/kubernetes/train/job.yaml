apiVersion: batch/v1
kind: Job
metadata:
  name: faceshards-train
spec:
  # A pod a fold, each with retries of its own. `completions` is the data set's number of folds.
  completionMode: Indexed
  completions: 5
  parallelism: 5
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
  template:
    spec:
      restartPolicy: Never
      # Time for the checkpoint that SIGTERM asks for.
      terminationGracePeriodSeconds: 120
      containers:
        - name: train
          image: faceshards-trainer
          args: [--model=$(MODEL), --data=$(DATA), --output=$(RUN), --fold=$(FOLD), --device=cuda]
          env:
            - name: FOLD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            requests: {cpu: "4", memory: 16Gi}
            limits: {nvidia.com/gpu: 1}
          volumeMounts:
            - {name: loader-memory, mountPath: /dev/shm}
      volumes:
        - name: loader-memory
          emptyDir: {medium: Memory}
