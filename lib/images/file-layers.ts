// Divides files among layers, and packs a layer as a stream.
import { createHash, type Hash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { TAR_END, tarHeader } from "../job/archives.ts";
import type { ImageFile } from "../job/image-recipe.ts";
import { tarEntry } from "../job/tar-entry.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import { systemReason, unreadable } from "../support/read-file.ts";
import { sha256Of } from "../support/sha256.ts";

/** About as much as an edit should send again. A larger file is kept apart from the small ones. */
const SMALL = 256 * 1024;
/** An image may have about 120 layers, and the base has used some. */
const [MAX_LARGE_LAYERS, MAX_SMALL_LAYERS] = [32, 16];
const CHUNK = 256 * 1024;
const MODE = 0o755;
const COMPRESSED = /\.(?:jar|whl|zip|t?gz|zst|xz|bz2)$/i;

/** A layer as a gzipped tar file on this machine. */
export interface PackedLayer {
  path: string;
  digest: string;
  /** The digest of the tar file itself. */
  diffId: string;
  size: number;
}

export function sizeOf(files: readonly ImageFile[]): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}

/** A file's layer follows from its path, so an edit leaves the other layers as they were. */
export function divide(files: readonly ImageFile[]): ImageFile[][] {
  const sorted = files.toSorted((a, b) => a.path < b.path ? -1 : 1);
  const { large = [], small = [] } = Object.groupBy(
    sorted,
    ({ size }) => size >= SMALL ? "large" : "small",
  );
  const spread = (some: ImageFile[], count: number): ImageFile[][] => [
    ...Map.groupBy(some, ({ path }) => parseInt(sha256Of(path).slice(0, 4), 16) % count).values(),
  ];
  const wanted = 2 ** Math.ceil(Math.log2(Math.max(1, sizeOf(small) / SMALL)));
  return [
    ...large.length > MAX_LARGE_LAYERS ? spread(large, MAX_LARGE_LAYERS) : large.map((it) => [it]),
    ...spread(small, Math.min(wanted, MAX_SMALL_LAYERS)),
  ];
}

/** All that decides the layer's content. */
export function inputsOf(files: readonly ImageFile[]): unknown {
  return files.map((file) => [file.path, file.sha256()]);
}

/** The tar file depends only on the paths and the contents. */
export async function pack(
  files: readonly ImageFile[],
  path: string,
  onRead: (bytes: number) => void,
  signal?: AbortSignal,
): Promise<PackedLayer> {
  const [plain, packed] = [createHash("sha256"), createHash("sha256")];
  // Level 1 would make some files larger, and the usual level is several times slower.
  const level = files.every(({ path }) => COMPRESSED.test(path)) ? 0 : 2;
  const gzip = createGzip({ level, chunkSize: CHUNK });
  const output = createWriteStream(path);
  try {
    await pipeline(
      hashing(entries(files, onRead), plain),
      gzip,
      (chunks: AsyncIterable<Uint8Array>) => hashing(chunks, packed),
      output,
      { signal },
    );
  } catch (cause) {
    signal?.throwIfAborted();
    throw cause instanceof SparkOnK8SError ? cause : cannotWrite(cause);
  }
  const [diffId, digest] = [plain, packed].map((hash) => `sha256:${hash.digest("hex")}`);
  return { path, digest, diffId, size: output.bytesWritten };
}

export function cannotWrite(cause: unknown): SparkOnK8SError {
  const message = `Cannot write a layer in the temporary folder: ${systemReason(cause)}. ` +
    "Make room there, or name another folder in TMPDIR";
  return new SparkOnK8SError("operation_error", message, { cause });
}

export async function* chunksOf(path: string): AsyncIterable<Uint8Array> {
  try {
    using file = await Deno.open(path);
    const { size } = await file.stat();
    while (true) {
      const chunk = new Uint8Array(Math.min(size + 1, CHUNK));
      const count = await file.read(chunk);
      if (count === null) return;
      yield chunk.subarray(0, count);
    }
  } catch (cause) {
    throw unreadable(path, cause);
  }
}

async function* hashing(
  chunks: AsyncIterable<Uint8Array>,
  hash: Hash,
): AsyncIterable<Uint8Array> {
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
}

async function* entries(
  files: readonly ImageFile[],
  onRead: (bytes: number) => void,
): AsyncIterable<Uint8Array> {
  const folders = new Set<string>();
  for (const file of files) {
    const names = file.path.split("/").filter(Boolean);
    if (names.some((name) => name.startsWith(".wh."))) {
      const message = "cannot be in an image, where a name that starts with .wh. deletes a file";
      throw new SparkOnK8SError("invalid_job", [{ file: file.path, message }]);
    }
    // An entry for /opt or /opt/spark would replace the owner and the mode that the base gave it.
    for (let depth = 3; depth < names.length; depth++) {
      const folder = `${names.slice(0, depth).join("/")}/`;
      if (!folders.has(folder)) yield* tarHeader(folder, 0, MODE);
      folders.add(folder);
    }
    yield* tarEntry(names.join("/"), file, MODE, onRead);
  }
  yield TAR_END;
}
