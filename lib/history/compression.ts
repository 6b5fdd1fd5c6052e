export async function gzip(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
): Promise<Uint8Array> {
  const plain = ReadableStream.from(chunks) as ReadableStream<BufferSource>;
  return await new Response(plain.pipeThrough(new CompressionStream("gzip"))).bytes();
}

/** The bytes of a log or a recording, as a query gives it. */
export function gunzip(base64: string): AsyncIterable<Uint8Array> {
  const packed = new Blob([Uint8Array.fromBase64(base64)]).stream();
  return packed.pipeThrough(new DecompressionStream("gzip"));
}
