// How commands reach an installed monitor. The two may be of different versions, so these never change.

/** Names each of its objects. */
export const MONITOR_NAME = "spark-on-k8s-monitor";
export const MONITOR_POD = `${MONITOR_NAME}-0`;
/** Open only on the pod's loopback. */
export const HISTORY_PORT = 7464;
/** The key in its Secret. */
export const TOKEN_KEY = "token";
