import { generateKeyPairSync, type KeyObject, sign } from "node:crypto";

// A few lines of DER in place of a library: none writes X.509 v1, which some clusters issue.

export interface Certificate {
  cert: string;
  key: string;
  name: number[];
  privateKey: KeyObject;
}

function der(tag: number, ...parts: Iterable<number>[]): number[] {
  const body = parts.flatMap((part) => [...part]);
  const { length } = body;
  const size = length < 128
    ? [length]
    : length < 256
    ? [0x81, length]
    : [0x82, length >> 8, length];
  return [tag, ...size, ...body];
}

const sequence = (...parts: Iterable<number>[]) => der(0x30, ...parts);
const ascii = (text: string) => new TextEncoder().encode(text);
const oid = (hex: string) => der(6, Uint8Array.fromHex(hex));
const ECDSA_SHA256 = sequence(oid("2a8648ce3d040302"));

function extensionFor(hosts: string[] | undefined): number[] {
  if (!hosts) return sequence(oid("551d13"), der(1, [255]), der(4, sequence(der(1, [255]))));
  const names = hosts.map((host) =>
    /^[\d.]+$/.test(host) ? der(0x87, host.split(".").map(Number)) : der(0x82, ascii(host))
  );
  return sequence(oid("551d11"), der(4, sequence(...names)));
}

/** An authority, or with `hosts` a server's or client's certificate. */
export function certificate(
  commonName: string,
  { issuer, hosts, v1 }: { issuer?: Certificate; hosts?: string[]; v1?: boolean } = {},
): Certificate {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const name = sequence(der(0x31, sequence(oid("550403"), der(12, ascii(commonName)))));
  const content = sequence(
    v1 ? [] : der(0xa0, der(2, [2])),
    der(2, [1]),
    ECDSA_SHA256,
    issuer?.name ?? name,
    sequence(der(0x17, ascii("200101000000Z")), der(0x18, ascii("21000101000000Z"))),
    name,
    publicKey.export({ type: "spki", format: "der" }),
    v1 ? [] : der(0xa3, sequence(extensionFor(hosts))),
  );
  const signature = sign("sha256", Uint8Array.from(content), issuer?.privateKey ?? privateKey);
  const whole = Uint8Array.from(sequence(content, ECDSA_SHA256, der(3, [0], signature)));
  const lines = whole.toBase64().match(/.{1,64}/g)!.join("\n");
  return {
    cert: `-----BEGIN CERTIFICATE-----\n${lines}\n-----END CERTIFICATE-----\n`,
    key: privateKey.export({ type: "pkcs8", format: "pem" }) as string,
    name,
    privateKey,
  };
}
