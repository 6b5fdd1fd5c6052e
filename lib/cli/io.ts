import type { Environment } from "../job/environment.ts";
import type { ByteSource } from "../support/read-file.ts";

export interface Output {
  write(bytes: Uint8Array): Promise<number>;
  writeSync(bytes: Uint8Array): number;
  isTerminal(): boolean;
}

export type StopSignal = "SIGINT" | "SIGTERM";

/** All that a command takes from its process, so that tests can run commands in theirs. */
export interface Io {
  stdin: ByteSource;
  stdout: Output;
  stderr: Output;
  env: Environment;
  /** Until this is called, a signal ends the process as usual. */
  onSignal(handler: (signal: StopSignal) => void): void;
}

const encoder = new TextEncoder();

/** A reader that has left, as `head` does, is no error. */
export function writeText(output: Output, text: string): void {
  const bytes = encoder.encode(text);
  try {
    for (let done = 0; done < bytes.length;) done += output.writeSync(bytes.subarray(done));
  } catch (error) {
    if (!(error instanceof Deno.errors.BrokenPipe)) throw error;
  }
}

/** Resolves to false once the reader has left. */
export async function writeBytes(output: Output, bytes: Uint8Array): Promise<boolean> {
  try {
    for (let done = 0; done < bytes.length;) done += await output.write(bytes.subarray(done));
    return true;
  } catch (error) {
    if (error instanceof Deno.errors.BrokenPipe) return false;
    throw error;
  }
}
