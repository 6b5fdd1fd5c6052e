import { settingForInventedKey } from "../spark/check.ts";
import { K8S } from "../spark/keys.ts";
import { isSparkKey } from "../spark/near-miss.ts";
import type { Conversion } from "./conversion.ts";

const EXECUTOR = `${K8S}executor.`;

/** Reports conf that looks as if it shaped a pod, and that Spark has skipped all along. */
export function reportUnknownKeys(conversion: Conversion): void {
  for (const [key, { verdict }] of [...conversion.conf]) {
    const setting = settingForInventedKey(key);
    if (setting) {
      conversion.takeConf(key);
      verdict?.unsupported(
        "Spark has no such key, so it never had an effect.",
        `If the value is wanted, set ${setting}.`,
      );
    } else if (key.startsWith(EXECUTOR) && !isSparkKey(key)) {
      verdict?.approximated("Spark 4.1 has no such key, and skips it; the draft keeps it.");
    }
  }
}
