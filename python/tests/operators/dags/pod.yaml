apiVersion: v1
kind: Pod
metadata:
  annotations:
    note: "{{ x }}"
spec:
  containers:
    - name: driver
