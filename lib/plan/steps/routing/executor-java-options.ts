// Spark copies executors' Java options into their pod specs. Options with a credential go in files of
// a Secret instead, which the JVM reads itself.
import { referencesIn, unescapeText } from "../../../pod/references.ts";
import type { ConfEntry } from "../../../spark/conf.ts";
import { KEYS } from "../../../spark/keys.ts";
import type { Path } from "../../../support/data.ts";
import type { KnownSecrets } from "../../../secrets/known.ts";
import { isCredential } from "../../../secrets/text.ts";
import type { BuildContext } from "../context.ts";
import { paramSecretsAt } from "./params.ts";

// As Spark splits them: a backslash escapes only between double quotes.
const QUOTED = /"((?:[^"\\]|\\[^])*)"?|'([^']*)'?/g;
const OPTION = new RegExp(`(?:${QUOTED.source}|[^\\s"'])+`, "g");
const ESCAPES: Record<string, string> = { "\n": "n", "\r": "r", "\t": "t", "\f": "f" };

/** Replaces each option that holds a credential by an argument file, so that their order stays. */
export function routeJavaOptions(
  context: BuildContext,
  { key, value, origin = [] }: ConfEntry,
  known: KnownSecrets,
): void {
  const variables = context.job.settings.executor_pod_template?.spec?.containers
    ?.flatMap(({ env = [] }) => env.map(({ name }) => `$(${name})`)) ?? [];
  const { expand_env } = context.job.settings;
  // A param's spaces and quotes may spread its credential over several options.
  const pieces = paramSecretsAt(context, "spark_conf", key)
    .flatMap((secret) => secret.match(/[^\s"'\\$]+/g) ?? []);
  const routed = value.replace(OPTION, (written) => {
    const option = written.replace(
      QUOTED,
      (_, double, single) => single ?? double.replace(/\\([^])/g, "$1"),
    ).replaceAll("{{APP_ID}}", context.id.appId);
    const [, name = "", text = option] = /^-D([^=]*)=([^]*)/.exec(option) ?? [];
    const fromParam = pieces.some((piece) => option.includes(piece));
    if (!isCredential(name, text) && !known.isIn(option) && !fromParam) return written;
    const references = expand_env ? referencesIn(option).map((name) => `$(${name})`) : variables;
    const unexpanded = ["{{EXECUTOR_ID}}", ...references].find((mark) => option.includes(mark));
    if (unexpanded) {
      const problem = `an option with a credential is read from a Secret, where ${unexpanded}`;
      context.problems.error(
        origin,
        `${problem} is not filled in; write $(NAME) for the credential too`,
      );
    }
    const file = `java-option-${context.secretData.size}`;
    const escaped = (expand_env ? unescapeText(option) : option).replace(
      /["\\\n\r\t\f]/g,
      (mark) => `\\${ESCAPES[mark] ?? mark}`,
    );
    context.secretData.set(file, `"${escaped}"\n`);
    return `@${mountOnExecutors(context, context.id.appId, origin)}/${file}`;
  });
  if (routed === value) return;
  context.credentialKeys.push(key);
  context.conf.set(key, routed, origin);
}

/** Mounts a Secret as Spark does, which needs no template. Returns its directory. */
export function mountOnExecutors({ conf }: BuildContext, secret: string, origin: Path): string {
  const key = KEYS.executor.secrets + secret;
  const directory = conf.get(key) ?? `/opt/spark/secrets/${secret}`;
  if (!conf.has(key)) conf.set(key, directory, origin);
  return directory;
}
