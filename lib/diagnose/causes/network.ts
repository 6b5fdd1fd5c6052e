import { image } from "./fixes.ts";
import { pattern, raw, type Rule } from "./rule.ts";

/** Code seldom names the metastore, so its address is hard to find. */
function addressIn(text: string): string | undefined {
  return /MetaStoreClient|connect to meta store/.test(text)
    ? "the Hive metastore's address (hive.metastore.uris, in hive-site.xml or spark_conf)"
    : undefined;
}

/** Servers that cannot be found, reached or trusted. */
export const NETWORK: readonly Rule[] = [
  {
    cause: "host_unknown",
    pattern: pattern(
      raw`UnknownHostException(?:: ([a-z\d][\w.-]{0,200})(?::|$))?`,
      "Name or service not known|Temporary failure in name resolution|No resolvable bootstrap urls",
    ),
    message: "A host name cannot be resolved",
    fix: (_, text) => ({
      suggestion: `Correct ${addressIn(text) ?? "the name"}. A Service in another namespace is ` +
        "NAME.NAMESPACE.svc",
    }),
  },
  {
    cause: "certificate_untrusted",
    pattern: /PKIX path building failed|CERTIFICATE_VERIFY_FAILED/,
    message: "A server's certificate is not trusted",
    fix: (side) => ({
      setting: "image",
      suggestion: `Add its authority to the trust store in ${image(side)}`,
    }),
  },
  {
    cause: "connection_failed",
    pattern:
      /Connection refused|[Cc]onnect(?:ion)? timed out|No route to host|Network is unreachable|Timed out waiting for a node assignment/,
    message: "A server cannot be reached",
    fix: (_, text) => ({
      suggestion: `Check ${addressIn(text) ?? "its address"}, that it is up, and the network ` +
        "policies. In a pod, localhost is the pod",
    }),
  },
];
