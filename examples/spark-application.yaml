# A manifest for the Kubeflow Spark Operator, to try `job assess-operator` on.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: pi-from-operator
  namespace: spark
spec:
  type: Python
  sparkVersion: 4.1.2
  image: apache/spark:4.1.2
  mainApplicationFile: local:///opt/spark/examples/src/main/python/pi.py
  arguments: ["10"]
  timeToLiveSeconds: 3600
  volumes:
    - name: shared
      emptyDir: {}
  dynamicAllocation:
    enabled: true
    minExecutors: 1
    maxExecutors: 2
  driver:
    serviceAccount: spark
    coreRequest: 200m
    memory: 512m
    env:
      - { name: STAGE, value: example }
    volumeMounts:
      - { name: shared, mountPath: /mnt/shared }
  executor:
    coreRequest: 200m
    memory: 512m
    volumeMounts:
      - { name: shared, mountPath: /mnt/shared }
