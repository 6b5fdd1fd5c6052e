import { constants, createPrivateKey, verify, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { isIP, type Socket } from "node:net";
import tls from "node:tls";
import { SparkOnK8SError } from "../../support/errors.ts";
import { remember } from "../../support/text.ts";

interface TlsSettings {
  /** The name or address that the server's certificate must cover. */
  name: string;
  /** The only authorities to trust. Without it, the machine's. */
  ca?: string;
  insecure?: boolean;
  cert?: string;
  key?: string;
  fixes?: CertificateFixes;
}

/** What to tell someone whose server has the wrong certificate. */
export interface CertificateFixes {
  untrusted: string;
  misnamed: string;
}

const KUBECONFIG_FIXES: CertificateFixes = {
  untrusted: "check certificate-authority",
  misnamed: "check server and tls-server-name",
};

/** Each authority once, since every connection reads them all. The two stores are nearly the same. */
export function machineAuthorities(): string {
  const all = [...tls.getCACertificates("default"), ...tls.getCACertificates("system")];
  return [...new Map(all.map((pem) => [pem.replace(/\s/g, ""), pem])).values()].join("\n");
}

/** Resolves once the server's certificate is checked, so nothing can be written before that. */
export async function startTls(socket: Socket, settings: TlsSettings): Promise<Socket> {
  const { name, insecure, cert, key, ca = machineAuthorities() } = settings;
  const secure = tls.connect({
    socket,
    ca,
    cert,
    key,
    servername: isIP(name) ? undefined : name,
    rejectUnauthorized: false,
    checkServerIdentity: () => undefined,
  });
  await once(secure, "secureConnect");
  const fault = insecure ? undefined : certificateFault(secure, settings, certificatesIn(ca));
  if (fault) throw new Error(`its certificate ${fault}`);
  return secure;
}

/** Deno would go on without a certificate that it cannot read, and so connect as nobody. */
export function checkTlsSettings({ ca, cert, key }: TlsSettings): void {
  if (ca && certificatesIn(ca).length === 0) {
    const message = "the certificate authority is not a valid certificate";
    throw new SparkOnK8SError("operation_error", message);
  }
  try {
    if (!cert || new X509Certificate(cert).checkPrivateKey(createPrivateKey(key!))) return;
  } catch { /* The parser's message could quote the key. */ }
  const message = "the client certificate and key are damaged, encrypted or not a pair";
  throw new SparkOnK8SError("operation_error", message);
}

/**
 * Applies kubectl's rules where Deno's differ. Deno refuses a server's own certificate as the
 * authority, and checks no signature or date in a chain that holds an X.509 v1 certificate.
 */
function certificateFault(
  socket: tls.TLSSocket,
  { name, fixes = KUBECONFIG_FIXES }: TlsSettings,
  trusted: X509Certificate[],
): string | undefined {
  const untrusted = `is not signed by a trusted authority; ${fixes.untrusted}`;
  const peer = socket.getPeerCertificate(true);
  // Only the alternative names count, not the common name.
  const names = { subject: {}, subjectaltname: peer.subjectaltname } as tls.PeerCertificate;
  const misnamed = tls.checkServerIdentity(name, names) &&
    `is for another name; ${fixes.misnamed}`;
  for (let link = peer;; link = link.issuerCertificate) {
    const cert = new X509Certificate(link.raw);
    if (Date.now() > Date.parse(cert.validTo)) return "has expired";
    if (Date.now() < Date.parse(cert.validFrom)) return "is not valid yet";
    if (link === peer && trusted.some(({ raw }) => raw.equals(cert.raw))) return misnamed;
    if (!socket.authorized) return untrusted;
    if (trusted.some((authority) => isSignedBy(cert, authority))) return misnamed;
    const issuer = link.issuerCertificate;
    if (!issuer?.ca || issuer === link) return untrusted;
    if (!isSignedBy(cert, new X509Certificate(issuer.raw))) return untrusted;
  }
}

function isSignedBy(cert: X509Certificate, issuer: X509Certificate): boolean {
  if (cert.issuer !== issuer.subject) return false;
  const key = issuer.publicKey;
  if (cert.verify(key)) return true;
  if (key.asymmetricKeyType !== "rsa") return false;
  // Deno's `verify` does not know RSA-PSS. The signed part comes first, after a 4-byte header.
  const signed = cert.raw.subarray(4, 8 + cert.raw.readUInt16BE(6));
  const signature = cert.raw.subarray(-key.asymmetricKeyDetails!.modulusLength! / 8);
  const pss = { key, padding: constants.RSA_PKCS1_PSS_PADDING };
  return [256, 384, 512].some((bits) =>
    verify(`sha${bits}`, signed, { ...pss, saltLength: bits / 8 }, signature)
  );
}

/** Like kubectl, skips what it cannot read. */
const certificatesIn = remember((pem: string): X509Certificate[] => {
  return pem.split(/(?=-----BEGIN )/).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
});
