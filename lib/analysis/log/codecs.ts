import type { Transform } from "node:stream";
import { MIB } from "../../support/read-file.ts";
import { ByteReader, type Chunks, LogError } from "./byte-reader.ts";

// Each codec ends quietly where its input is cut, as the log of a running application is.

const ZSTD = "\x28\xb5\x2f\xfd";
const LZ4 = "LZ4Block";
const SNAPPY = "\x82SNAPPY\0";
const CHUNK_BYTES = 256 * 1024;
/** The largest block that lz4-java writes. */
const MAX_BLOCK_BYTES = 32 * MIB;

type Codec = (input: ByteReader) => AsyncIterable<Uint8Array>;

const CODECS: readonly [name: string, magic: string, decode?: Codec][] = [
  ["zstd", ZSTD, zstd],
  ["gzip", "\x1f\x8b", gzip],
  ["lz4", LZ4, lz4],
  ["snappy", SNAPPY, snappy],
  ["lzf", "ZV"],
  ["the lz4 command's frame format", "\x04\x22\x4d\x18"],
  ["bzip2", "BZh"],
  ["xz", "\xfd7zXZ"],
];

/** The plain bytes. The content tells the codec, since names get lost. */
export async function* decompress(chunks: Chunks, layers = 2): AsyncGenerator<Uint8Array> {
  await using input = new ByteReader(chunks);
  for (const [name, magic, decode] of layers > 0 ? CODECS : []) {
    if (!await input.startsWith(magic)) continue;
    if (!decode) {
      throw new LogError(
        `is compressed with ${name}, which cannot be read; give it plain, or as zstd or gzip`,
      );
    }
    return yield* decompress(decode(input), layers - 1);
  }
  yield* input.rest();
}

function damaged(codec: string): LogError {
  return new LogError(`is damaged: its ${codec} data cannot be decompressed`);
}

function view({ buffer, byteOffset, byteLength }: Uint8Array): DataView {
  return new DataView(buffer, byteOffset, byteLength);
}

async function* through(
  codec: string,
  stream: Transform,
  input: Chunks,
): AsyncGenerator<Uint8Array> {
  let unread: unknown;
  (async (): Promise<void> => {
    for await (const chunk of input) {
      if (stream.destroyed) return;
      await new Promise((written) => stream.write(chunk, written));
    }
    stream.end();
  })().catch((error: Error) => stream.destroy(unread = error));
  try {
    yield* stream;
  } catch {
    throw unread ?? damaged(codec);
  }
}

function gzip(input: ByteReader): AsyncIterable<Uint8Array> {
  const { createGunzip, constants } = process.getBuiltinModule("node:zlib");
  const options = { chunkSize: CHUNK_BYTES, finishFlush: constants.Z_SYNC_FLUSH };
  return through("gzip", createGunzip(options), input.rest());
}

/** Spark ends a frame at each flush, and zlib's stream would silently stop after the first. */
async function* zstd(input: ByteReader): AsyncGenerator<Uint8Array> {
  const { createZstdDecompress, constants } = process.getBuiltinModule("node:zlib");
  const options = { chunkSize: CHUNK_BYTES, finishFlush: constants.ZSTD_e_flush };
  for (let head; (head = await input.peek(8)).length === 8;) {
    const isSkippable = view(head).getUint32(0, true) >>> 4 === 0x184d2a5;
    if (isSkippable) await input.take(8 + Math.min(view(head).getUint32(4, true), MAX_BLOCK_BYTES));
    else if (!await input.startsWith(ZSTD)) throw damaged("zstd");
    else yield* through("zstd", createZstdDecompress(options), zstdFrame(input, head[4]));
  }
}

/** The bytes of one frame, found by the sizes in its headers (RFC 8878). */
async function* zstdFrame(input: ByteReader, flags: number): AsyncGenerator<Uint8Array> {
  const singleSegment = flags >> 5 & 1;
  const contentSize = [singleSegment, 2, 4, 8][flags >> 6];
  yield await input.take(6 - singleSegment + [0, 1, 2, 4][flags & 3] + contentSize);
  for (let head; (head = await input.peek(3)).length === 3;) {
    const block = head[0] | head[1] << 8 | head[2] << 16;
    const [isLast, isOneByteRepeated] = [block & 1, (block >> 1 & 3) === 1];
    const checksum = isLast && flags & 4 ? 4 : 0;
    yield await input.take(3 + (isOneByteRepeated ? 1 : block >> 3) + checksum);
    if (isLast) return;
  }
}

/** lz4-java's blocks: the magic, a method, both lengths and a checksum, and then the data. */
async function* lz4(input: ByteReader): AsyncGenerator<Uint8Array> {
  const { default: { decompressBlock } } = await import("lz4js");
  for (let head; (head = await input.peek(21)).length === 21;) {
    const [packed, size] = [9, 13].map((offset) => view(head).getUint32(offset, true));
    const isStored = head[8] >> 4 === 1;
    if (!await input.startsWith(LZ4) || Math.max(packed, size) > MAX_BLOCK_BYTES) {
      throw damaged("lz4");
    }
    const block = (await input.take(21 + packed)).subarray(21);
    if (block.length < packed) return;
    const plain = isStored ? block : new Uint8Array(size);
    if (!isStored && decompressBlock(block, plain, 0, packed, 0) !== size) throw damaged("lz4");
    yield plain;
  }
}

/** snappy-java's stream: a header, and then each block after its length. */
async function* snappy(input: ByteReader): AsyncGenerator<Uint8Array> {
  const { default: { uncompress } } = await import("snappyjs");
  for (;;) {
    while (await input.startsWith(SNAPPY)) await input.take(16);
    const head = await input.take(4);
    if (head.length < 4) return;
    const packed = view(head).getUint32(0);
    if (packed > MAX_BLOCK_BYTES) throw damaged("snappy");
    const block = await input.take(packed);
    if (block.length < packed) return;
    let plain: Uint8Array;
    try {
      plain = uncompress(block, MAX_BLOCK_BYTES);
    } catch {
      throw damaged("snappy");
    }
    yield plain;
  }
}
