import { Buffer } from "node:buffer";
// fflate's streaming reader takes a zip signature inside a file's bytes for the end of that file.
import yauzl from "yauzl";
import { LogError } from "./byte-reader.ts";

function damaged(): never {
  throw new LogError("is a zip file that is damaged, cut short or encrypted");
}

/** The files of an archive. Each is inflated only as it is read. */
export async function filesOfZip(
  archive: string,
  { buffer, byteOffset, byteLength }: Uint8Array,
): Promise<{ name: string; open(): AsyncIterable<Uint8Array> }[]> {
  const zip = await yauzl.fromBufferPromise(Buffer.from(buffer, byteOffset, byteLength)).catch(
    damaged,
  );
  const entries = await Array.fromAsync<{ fileName: string }>(zip.eachEntry()).catch(damaged);
  return entries.filter(({ fileName }) => !fileName.endsWith("/")).map((entry) => ({
    name: `${archive}/${entry.fileName}`,
    async *open(): AsyncGenerator<Uint8Array> {
      try {
        yield* await zip.openReadStreamPromise(entry) as AsyncIterable<Uint8Array>;
      } catch {
        damaged();
      }
    },
  }));
}
