// Unlike zlib, fflate gives the same bytes on every machine. scripts/start-up.ts names these imports.
import { gunzipSync, gzipSync, inflateSync, unzipSync } from "fflate";
import { MIB } from "../support/read-file.ts";

const BLOCK = 512;
/** The year 2000: tar warns of time 0, and a zip file cannot hold it. */
const MODIFIED = 946_684_800;

export function gzip(bytes: Uint8Array): Uint8Array {
  return gzipSync(bytes, { mtime: 0 });
}

/** Depends only on the names and contents. Fingerprints hold these bytes, so they must not change. */
export function tar(files: readonly [name: string, bytes: Uint8Array][]): Uint8Array {
  // Any file may be run, as Spark has it for the files that it sends to executors.
  const entries = files.flatMap((
    [name, bytes],
  ) => [...tarHeader(name, bytes.length, 0o755), bytes, tarPadding(bytes.length)]);
  const archive = new Uint8Array(
    entries.reduce((size, part) => size + part.length, TAR_END.length),
  );
  entries.reduce((offset, part) => (archive.set(part, offset), offset + part.length), 0);
  return archive;
}

export const TAR_END: Uint8Array = new Uint8Array(2 * BLOCK);

/** What comes after an entry's content. */
export function tarPadding(size: number): Uint8Array {
  return new Uint8Array((BLOCK - size % BLOCK) % BLOCK);
}

/** What comes before an entry's content. A folder's name ends with a slash. */
export function tarHeader(path: string, size: number, mode: number): Uint8Array[] {
  const encoder = new TextEncoder();
  function block(type: string, name: Uint8Array, size: number): Uint8Array {
    const header = new Uint8Array(BLOCK);
    const write = (offset: number, text: string): void => header.set(encoder.encode(text), offset);
    const octal = (value: number, digits: number): string =>
      `${value.toString(8).padStart(digits, "0")}\0`;
    header.set(name.subarray(0, 100));
    write(100, octal(mode, 7) + octal(0, 7) + octal(0, 7));
    // From 8 GiB on, a size has too many digits, and GNU tar writes it in binary.
    if (size < 8 ** 11) write(124, octal(size, 11));
    else header.set(Uint8Array.fromHex(`8${size.toString(16).padStart(23, "0")}`), 124);
    write(136, `${octal(MODIFIED, 11)}        ${type}`);
    write(257, "ustar  ");
    write(148, octal(header.reduce((sum, byte) => sum + byte, 0), 6));
    return header;
  }
  const name = encoder.encode(`${path}\0`);
  const header = block(path.endsWith("/") ? "5" : "0", name, size);
  if (name.length <= 100) return [header];
  const long = block("L", encoder.encode("././@LongLink"), name.length);
  return [long, name, tarPadding(name.length), header];
}

const MANIFEST = "META-INF/MANIFEST.MF";

function mainClassIn(manifest: Uint8Array): string | undefined {
  const [mainSection] = new TextDecoder().decode(manifest).replace(/\r\n?/g, "\n").split("\n\n");
  return /^Main-Class: (\S+)/im.exec(mainSection.replaceAll("\n ", ""))?.[1];
}

/** The `Main-Class` of a jar's manifest. */
export function mainClassOf(jar: Uint8Array): string | undefined {
  try {
    let wanted = 1;
    const [manifest] = Object.values(unzipSync(jar, {
      filter: ({ name, originalSize }) =>
        name.toUpperCase() === MANIFEST && originalSize <= 16 * MIB && wanted-- > 0,
    }));
    return mainClassIn(manifest);
  } catch {
    // What is no zip file has no manifest.
    return undefined;
  }
}

/** The same from a jar's first bytes. Build tools put the manifest first, where Java's streams look. */
export function mainClassAtStart(start: Uint8Array): string | undefined {
  // The name comes 30 bytes into its entry's header, and only its folder's entry may come before.
  const header = String.fromCharCode(...start.subarray(0, 160)).indexOf(MANIFEST) - 30;
  if (header < 0) return undefined;
  try {
    const fields = new DataView(start.buffer, start.byteOffset + header);
    const data = start.subarray(header + 30 + MANIFEST.length + fields.getUint16(28, true));
    const isStored = fields.getUint16(8, true) === 0;
    return mainClassIn(isStored ? data.subarray(0, fields.getUint32(18, true)) : inflateSync(data));
  } catch {
    return undefined;
  }
}

/** An archive's paths. A symbolic link has its target, and anything else has none. */
export type ArchiveEntries = ReadonlyMap<string, string | undefined>;

const MAX_UNPACKED = 64 * MIB;

/** Undefined unless this is a whole zip or tar archive, which may be in gzip, of a modest size. */
export function listArchive(bytes: Uint8Array): ArchiveEntries | undefined {
  try {
    if (bytes[0] === 0x50 && bytes[1] === 0x4b && bytes[2] < 8) return listZip(bytes);
    if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return listTar(bytes);
    const size = new DataView(bytes.slice(-4).buffer).getUint32(0, true);
    if (size > MAX_UNPACKED || bytes.length > MIB) return undefined;
    return listTar(gunzipSync(bytes, { out: new Uint8Array(size) }));
  } catch {
    // Spark will say what is wrong with it.
    return undefined;
  }
}

const entryPath = (name: string): string => name.replace(/^(?:\.?\/)+|\/$/g, "");

function listZip(bytes: Uint8Array): ArchiveEntries {
  const entries = new Map<string, undefined>();
  unzipSync(bytes, { filter: ({ name }) => (entries.set(entryPath(name), undefined), false) });
  return entries;
}

function listTar(bytes: Uint8Array): ArchiveEntries | undefined {
  const decoder = new TextDecoder();
  const text = (start: number, length: number): string =>
    decoder.decode(bytes.subarray(start, start + length)).split("\0", 1)[0];
  const entries = new Map<string, string | undefined>();
  // GNU and pax both put what is too long for a header in an entry before it.
  let long: Record<string, string> = {};
  for (let at = 0; at + BLOCK <= bytes.length;) {
    if (bytes[at] === 0) return entries.size > 0 ? entries : undefined;
    const [magic, type] = [text(at + 257, 6), text(at + 156, 1)];
    const size = parseInt(text(at + 124, 12), 8);
    if (!magic.startsWith("ustar") || !(size >= 0)) return undefined;
    if (type === "L" || type === "K") {
      long[type === "L" ? "path" : "linkpath"] = text(at + BLOCK, size);
    } else if (type === "x") {
      const records = text(at + BLOCK, size).matchAll(/^\d+ (path|linkpath)=(.*)/gm);
      for (const [, key, value] of records) long[key] = value;
    } else {
      const folder = magic === "ustar" ? text(at + 345, 155) : "";
      const target = type === "2" ? long.linkpath ?? text(at + 157, 100) : undefined;
      entries.set(entryPath(long.path ?? `${folder}/${text(at, 100)}`), target);
      long = {};
    }
    at += BLOCK + Math.ceil(size / BLOCK) * BLOCK;
  }
}
