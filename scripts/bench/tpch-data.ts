// TPC-H's tables and queries, which are fetched or generated into a folder, and DuckDB's answers.
import { existsSync } from "node:fs";
import { unzipSync } from "fflate";
import { duckdb, outputOf } from "../../tests/support/lake.ts";

const TABLES = "region nation supplier customer part partsupp orders lineitem".split(" ");
/** Spark's own tests have the queries, in a dialect that DuckDB reads too. */
const QUERIES = { artifact: "org.apache.spark:spark-sql_2.13:4.1.2:jar:tests", folder: "tpch" };

export class Tpch {
  /** The folder of the Parquet files. */
  readonly tables: string;
  readonly #scale: number;
  readonly #queries: Record<string, Uint8Array>;

  private constructor(tables: string, scale: number, queries: Record<string, Uint8Array>) {
    this.tables = tables;
    this.#scale = scale;
    this.#queries = queries;
  }

  /** Makes only what the folder lacks. */
  static async in(folder: string, scale: number): Promise<Tpch> {
    const [jar, tables] = [`${folder}/spark-sql_2.13-tests.jar`, `${folder}/scale-${scale}`];
    if (!existsSync(jar)) {
      await outputOf("mvn", [
        ...[
          "--batch-mode",
          "--quiet",
          "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy",
        ],
        ...[`-Dartifact=${QUERIES.artifact}`, "-Dmdep.stripVersion", "-DoutputDirectory=."],
      ], folder);
    }
    if (!existsSync(tables)) {
      const generator = (await outputOf("scripts/pypi-program.sh", ["tpchgen-cli==4.0.0"])).trim();
      // The row groups are as large as those that Spark writes.
      await outputOf(generator, [
        ...["parquet", "--quiet", "--overwrite", `--scale-factor=${scale}`],
        ...["--row-group-bytes=128MB", `--output-dir=${tables}.part`],
      ]);
      Deno.renameSync(`${tables}.part`, tables);
    }
    const filter = ({ name }: { name: string }): boolean => name.startsWith(`${QUERIES.folder}/`);
    return new Tpch(tables, scale, unzipSync(Deno.readFileSync(jar), { filter }));
  }

  /** The query for Spark, where `url` has a copy of the tables. */
  sql(query: number, url: string): string {
    const views = TABLES.map((name) =>
      `CREATE TEMPORARY VIEW ${name} USING parquet OPTIONS (path '${url}/${name}.parquet');`
    );
    return [...views, this.#text(query)].join("\n");
  }

  /** Throws unless a file of JSON lines has the rows that DuckDB gives. */
  async check(query: number, file: string): Promise<void> {
    const answer = `${this.tables}-answer-${query}.jsonl`;
    if (!existsSync(answer)) {
      const views = TABLES.map((name) => `CREATE VIEW ${name} AS FROM '${name}.parquet';`);
      const copy = `COPY (${this.#text(query)}\n) TO '${answer}' (FORMAT json);`;
      Deno.writeTextFileSync(`${answer}.sql`, [...views, copy].join("\n"));
      await duckdb(`${answer}.sql`, this.tables);
    }
    const [ours, theirs] = [file, answer].map(cellsIn);
    // Spark rounds a quotient of decimals to six places.
    const isSame = (cell: unknown, index: number): boolean =>
      cell === theirs[index] || Math.abs(Number(cell) - Number(theirs[index])) <= 1e-6;
    if (theirs.length === 0 || ours.length !== theirs.length || !ours.every(isSame)) {
      throw new Error(`Query ${query} has other rows in ${file} than in ${answer}`);
    }
  }

  /** The standard divides the threshold of query 11 by the scale. */
  #text(query: number): string {
    return new TextDecoder().decode(this.#queries[`${QUERIES.folder}/q${query}.sql`])
      .replace("0.0001000000", (0.0001 / this.#scale).toFixed(10));
  }
}

/** Sorted by row, since a query leaves the order of ties open. */
function cellsIn(file: string): unknown[] {
  return Deno.readTextFileSync(file).split("\n").filter(Boolean)
    .map((line) => Object.values(JSON.parse(line))).sort().flat();
}
