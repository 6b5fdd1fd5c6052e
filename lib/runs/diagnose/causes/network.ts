import { image } from "./fixes.ts";
import { inCode, type Rule } from "./rule.ts";

/** Servers that cannot be found, reached or trusted. */
export const NETWORK: readonly Rule[] = [
  {
    cause: "host_unknown",
    pattern: /UnknownHostException(?:: ([a-z\d][\w.-]{0,200})(?::|$))?|Name or service not known/m,
    message: "A host name cannot be resolved",
    fix: inCode("Correct the name. A Service in another namespace is NAME.NAMESPACE.svc"),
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
    pattern: /Connection refused|[Cc]onnect(?:ion)? timed out|No route to host/,
    message: "A server cannot be reached",
    fix: inCode(
      "Check its address, that it is up, and the network policies. In a pod, localhost is the pod",
    ),
  },
];
