apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: "@NODE_IP@"
readOnlyPort: 0
tlsCertFile: "@STATE@/pki/server.crt"
tlsPrivateKeyFile: "@STATE@/pki/server.key"
authentication:
  anonymous: { enabled: false }
  x509: { clientCAFile: "@STATE@/pki/ca.crt" }
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
hairpinMode: none
clusterDNS: ["@NODE_IP@"]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: /run/flex
# Images cannot be pulled again, so a full disk must not evict them.
imageGCHighThresholdPercent: 100
evictionHard: { memory.available: 100Mi }
