// Anyone who can pull an image can read its files, and a layer outlives the run. So no credential
// that can be recognized gets into one.
import {
  ALLOW_COMMENT,
  isKeyStore,
  lineOfCredential,
  looksLikeKeyFile,
  textOfFile,
} from "../secrets/files.ts";
import { SparkOnK8SError } from "../support/errors.ts";
import {
  fileSystem,
  FileTooLarge,
  MIB,
  readBytes,
  tryStat,
  unreadable,
} from "../support/read-file.ts";
import { ShippedFile } from "./shipped-file.ts";

/** A larger file is data and not code or settings, and each MiB takes a tenth of a second to search. */
function mostToSearch(name: string): number {
  return /\.(?:[ct]sv|jsonl|ndjson|log)$/i.test(name) ? MIB / 64 : MIB / 4;
}

const ADVICE = "which anyone who can pull the image could read; keep it in a Secret, " +
  "and mount that or take a variable from it";
const NO_CREDENTIAL = `. If it is none, end the line with the comment "${ALLOW_COMMENT}"`;

/** Returns undefined for a key that a folder or a glob swept up, and throws for other credentials. */
export function fileForImage(
  name: string,
  path: string,
  isSwept: boolean,
): ShippedFile | undefined {
  const bytes = readIfSmall(path, mostToSearch(name));
  const text = bytes && textOfFile(bytes);
  if (isSwept && looksLikeKeyFile(name, text)) return undefined;
  const refuse = (what: string, rest = ""): never => {
    throw new SparkOnK8SError("invalid_job", [{
      file: path,
      message: `${what}, ${ADVICE}${rest}`,
    }]);
  };
  if (isKeyStore(name)) refuse("is a key store");
  const line = text && lineOfCredential(name, text);
  if (line) refuse(`holds a credential in line ${line}`, NO_CREDENTIAL);
  return new ShippedFile(name, path, bytes?.length ?? tryStat(path)?.size ?? 0);
}

function readIfSmall(path: string, limit: number): Uint8Array | undefined {
  try {
    return readBytes(path, { limit, regularOnly: true });
  } catch (error) {
    if (!(error instanceof FileTooLarge)) throw error;
  }
  try {
    fileSystem.openSync(path)[Symbol.dispose]();
  } catch (cause) {
    throw unreadable(path, cause);
  }
}
