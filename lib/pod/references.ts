// The kubelet expands `$(NAME)` and turns `$$` into `$` in arguments and env values.
import type { V1EnvVar } from "./types.ts";

const TOKEN = /(\$\$|\$\([A-Za-z_][-.\w]*\))/;

/** Literal texts, as they will arrive, with a `$(NAME)` between each two. */
function splitReferences(text: string): string[] {
  const parts = [""];
  text.split(TOKEN).forEach((token, index) => {
    if (index % 2 === 1 && token !== "$$") parts.push(token, "");
    else parts[parts.length - 1] += index % 2 === 1 ? "$" : token;
  });
  return parts;
}

/** The names of the variables that a text refers to. */
export function referencesIn(text = ""): string[] {
  if (!text.includes("$(")) return [];
  return splitReferences(text).filter((_, index) => index % 2 === 1).map((t) => t.slice(2, -1));
}

/** The text as the process receives it, except that references are not filled in. */
export function unescapeText(text: string): string {
  return text.replaceAll("$$", "$");
}

/** Escapes only the `$` that the kubelet could act on, so Spark's own `${...}` stays readable. */
export function escapeText(text: string): string {
  return text.replace(/\$(?=[$(]|$)/g, "$$$$");
}

/** Escapes every `$`. */
export function escapeForKubelet(text: string): string {
  return text.replaceAll("$", "$$$$");
}

/** Keeps a text's references, and rewrites what stands between them. */
export function mapLiterals(text: string, write: (literal: string) => string): string {
  return splitReferences(text).map((part, index) => index % 2 === 1 ? part : part && write(part))
    .join("");
}

export function fromSecret(variable: string, name: string, key: string): V1EnvVar {
  return { name: variable, valueFrom: { secretKeyRef: { name, key } } };
}
