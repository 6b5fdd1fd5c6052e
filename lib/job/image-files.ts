// Anyone who can pull an image can read its files, and a layer outlives the run. So no credential
// that can be recognized gets into one.
import { credentialInFile, isKeyStore, looksLikeKeyFile, textOfFile } from "../secrets/files.ts";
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

/** A larger file is data or a binary, and not code or settings. */
const MAX_SEARCHED = MIB;

const ADVICE = "which anyone who can pull the image could read; keep it in a Secret, " +
  "and mount that or take a variable from it";

/** Returns undefined for a key that a folder or a glob swept up, and throws for other credentials. */
export function fileForImage(
  name: string,
  path: string,
  isSwept: boolean,
): ShippedFile | undefined {
  const bytes = readIfSmall(path);
  const text = bytes && textOfFile(bytes);
  if (isSwept && looksLikeKeyFile(name, text)) return undefined;
  const refuse = (what: string): never => {
    throw new SparkOnK8SError("invalid_job", [{ file: path, message: `${what}, ${ADVICE}` }]);
  };
  if (isKeyStore(name)) refuse("is a key store");
  const credential = credentialInFile(name, text);
  if (text && credential !== undefined) {
    const line = text.slice(0, text.indexOf(credential)).split("\n").length;
    refuse(`holds a credential in line ${line}`);
  }
  return new ShippedFile(name, path, bytes?.length ?? tryStat(path)?.size ?? 0);
}

function readIfSmall(path: string): Uint8Array | undefined {
  try {
    return readBytes(path, { limit: MAX_SEARCHED, regularOnly: true });
  } catch (error) {
    if (!(error instanceof FileTooLarge)) throw error;
  }
  try {
    fileSystem.openSync(path)[Symbol.dispose]();
  } catch (cause) {
    throw unreadable(path, cause);
  }
}
