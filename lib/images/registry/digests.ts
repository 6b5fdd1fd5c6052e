import { ApiError } from "../../kube/api.ts";
import { newSha256, sha256Of } from "../../support/sha256.ts";

/** Bytes in a registry, known by their digest. */
export interface Blob {
  digest: string;
  size: number;
}

export function blobOf(bytes: Uint8Array): Blob {
  return { digest: `sha256:${sha256Of(bytes)}`, size: bytes.length };
}

/** Another attempt may bring the right bytes. */
export function damaged(origin: string, digest: string): ApiError {
  return new ApiError(`${origin} sent bytes that do not match their digest, ${digest}`);
}

/** Passes on the chunks, but not the last one of a blob that is damaged. */
export async function* verified(
  chunks: AsyncIterable<Uint8Array>,
  { digest, size }: Blob,
  origin: string,
): AsyncIterable<Uint8Array> {
  const hash = newSha256();
  let left = size;
  for await (const chunk of chunks) {
    left -= chunk.length;
    if (left < 0) break;
    hash.update(chunk);
    if (left === 0 && `sha256:${hash.digest("hex")}` !== digest) throw damaged(origin, digest);
    yield chunk;
  }
  if (left !== 0) throw damaged(origin, digest);
}
