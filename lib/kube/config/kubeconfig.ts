import type * as v from "valibot";
import { readWithSchema } from "../../support/read-with-schema.ts";
import { getOwn, type Path } from "../../support/data.ts";
import { type Advice, type Place, SparkOnK8SError } from "../../support/errors.ts";
import { MIB, readText } from "../../support/read-file.ts";
import { scalarText } from "../../support/scalars.ts";
import { suggest } from "../../support/suggest.ts";
import { parseDocuments, type YamlDocument } from "../../yaml/parse.ts";
import { Entry, type Warn } from "./entry.ts";
import {
  clusterSchema,
  type ClusterSettings,
  contextSchema,
  fileSchema,
  userSchema,
  type UserSettings,
} from "./schema.ts";

/** What one context says. */
export interface Access {
  context: string;
  namespace?: string;
  cluster: Entry<ClusterSettings>;
  user?: Entry<UserSettings>;
}

type Kind = "cluster" | "context" | "user";

interface File {
  document: YamlDocument;
  settings: v.InferOutput<typeof fileSchema>;
}

/** Kubeconfig files merged by kubectl's rule: the first to define a name supplies all of it. */
export class Kubeconfig {
  readonly #paths: readonly string[];
  readonly #files: readonly File[];
  readonly #warn: Warn;

  constructor(paths: readonly string[], warn: Warn) {
    this.#paths = paths;
    this.#files = paths.flatMap(readKubeconfig);
    this.#warn = warn;
  }

  access(wanted?: string): Access {
    const context = wanted ||
      this.#files.map((file) => file.settings["current-context"]).find(Boolean);
    if (!context) {
      throw this.#error("no current-context is set, and no context was named", {
        action: "choose_context",
      });
    }
    const { cluster, user, namespace } = this.#entry("context", context, contextSchema).settings;
    return {
      context,
      namespace: namespace ?? undefined,
      cluster: this.#entry("cluster", cluster, clusterSchema),
      user: user ? this.#entry("user", user, userSchema) : undefined,
    };
  }

  #entry<Schema extends v.GenericSchema<object> & { entries: object }>(
    kind: Kind,
    name: string,
    schema: Schema,
  ): Entry<v.InferOutput<Schema>> {
    const file = this.#files.find((file) => namesIn(file, kind).includes(name));
    if (!file) {
      const known = new Set(this.#files.flatMap((file) => namesIn(file, kind)).filter(Boolean));
      throw this.#error(`no ${kind} is named ${JSON.stringify(name)}${suggest(name, [...known])}`);
    }
    const index = namesIn(file, kind).lastIndexOf(name);
    const place = (path: Path): Place => file.document.place([`${kind}s`, index, kind, ...path]);
    const data = getOwn(file.settings[`${kind}s`]![index], kind) ?? {};
    const entry = new Entry(read(schema, data, place), place, this.#warn);
    if (namesIn(file, kind).indexOf(name) !== index) {
      throw entry.error([], `a second ${kind} is named ${JSON.stringify(name)}; keep one`);
    }
    entry.warnOfUnknownKeys([], entry.settings, schema.entries);
    return entry;
  }

  #error(message: string, ...advice: Advice[]): SparkOnK8SError {
    return new SparkOnK8SError("operation_error", [{ file: this.#paths.join(", "), message }], {
      advice,
    });
  }
}

function readKubeconfig(file: string): File[] {
  try {
    const documents = parseDocuments(readText(file, { limit: 32 * MIB }), { file, aliases: true });
    const [document, second] = documents.filter(({ data }) => data !== null);
    if (second) {
      const message = "a second YAML document starts here; list separate files in KUBECONFIG";
      throw new SparkOnK8SError("operation_error", [{ ...second.place([]), message }]);
    }
    if (!document) return [];
    return [{ document, settings: read(fileSchema, document.data, document.place) }];
  } catch (error) {
    // The shared readers use the code `invalid_job`, but the job is not at fault here.
    const misnamed = error instanceof SparkOnK8SError && error.code === "invalid_job";
    throw misnamed ? new SparkOnK8SError("operation_error", error.problems) : error;
  }
}

function read<Schema extends v.GenericSchema>(
  schema: Schema,
  data: unknown,
  place: (path: Path) => Place,
): v.InferOutput<Schema> {
  return readWithSchema(schema, data, (path, message) => {
    throw new SparkOnK8SError("operation_error", [{ ...place(path), message }]);
  });
}

function namesIn({ settings }: File, kind: Kind): string[] {
  return (settings[`${kind}s`] ?? []).map((item) => scalarText(getOwn(item, "name")) ?? "");
}
