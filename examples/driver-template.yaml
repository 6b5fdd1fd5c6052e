# Runs the driver as Spark's own user, with no privileges and with scratch space.
apiVersion: v1
kind: Pod
metadata:
  labels:
    purpose: example
spec:
  volumes:
    - name: work
      emptyDir: { sizeLimit: 1Gi }
  containers:
    - name: driver
      volumeMounts:
        - { name: work, mountPath: /mnt/work }
      securityContext:
        capabilities: { drop: [ALL] }
        allowPrivilegeEscalation: false
  securityContext:
    runAsUser: 185
    runAsNonRoot: true
    fsGroup: 185
    seccompProfile: { type: RuntimeDefault }
