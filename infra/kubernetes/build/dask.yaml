apiVersion: apps/v1
kind: Deployment
metadata:
  name: faceshards-scheduler
spec:
  selector:
    matchLabels: {app: faceshards-scheduler}
  template:
    metadata:
      labels: {app: faceshards-scheduler}
    spec:
      containers:
        - name: scheduler
          image: faceshards-worker
          command: [dask, scheduler, --no-dashboard]
          readinessProbe:
            tcpSocket: {port: 8786}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: faceshards-scheduler
spec:
  selector: {app: faceshards-scheduler}
  ports:
    - port: 8786
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: faceshards-worker
spec:
  replicas: 8
  selector:
    matchLabels: {app: faceshards-worker}
  template:
    metadata:
      labels: {app: faceshards-worker}
    spec:
      containers:
        - name: worker
          image: faceshards-worker
          command: [dask, worker, "tcp://faceshards-scheduler:8786", --nthreads=1, --no-dashboard]
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 3Gi}
---
# Dask runs any code that it is sent, so only the build's own pods may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: faceshards-build
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: faceshards-build}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: faceshards-build}
