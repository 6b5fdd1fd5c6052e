// Small Python packages, in the formats that pip installs.
import { strToU8, zipSync } from "fflate";
import { mapValues } from "../../lib/support/data.ts";

export interface Archive {
  name: string;
  bytes: Uint8Array;
}

export function zipOf(name: string, files: Record<string, string>): Archive {
  return {
    name,
    bytes: zipSync(mapValues(files, (text) => strToU8(text)), { mtime: "2020-01-01" }),
  };
}

/** `pin` is `name==version`. Its one module has the version, unless `files` replaces that. */
export function wheel(
  pin: string,
  { needs = [], files = {}, tag = "py3-none-any" }: {
    needs?: string[];
    files?: Record<string, string>;
    tag?: string;
  } = {},
): Archive {
  const [name, version] = pin.split("==");
  const info = `${name}-${version}.dist-info`;
  const extras = needs.flatMap((need) => /extra == "(.*)"/.exec(need)?.[1] ?? []);
  const all = {
    [`${name}.py`]: `VERSION = "${version}"\n`,
    [`${info}/METADATA`]: [
      `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`,
      ...extras.map((extra) => `Provides-Extra: ${extra}\n`),
      ...needs.map((need) => `Requires-Dist: ${need}\n`),
    ].join(""),
    [`${info}/WHEEL`]: `Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: ${tag}\n`,
    ...files,
  };
  const record = [...Object.keys(all), `${info}/RECORD`].map((path) => `${path},,\n`).join("");
  return zipOf(`${name}-${version}-${tag}.whl`, { ...all, [`${info}/RECORD`]: record });
}
