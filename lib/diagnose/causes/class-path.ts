import { basename } from "pathe";
import { type Fix, image, libraries, packages, present, type Side } from "./fixes.ts";
import { listAt } from "./pods.ts";
import { CLASS, inConf, pattern, raw, type Rule } from "./rule.ts";

/** What only the driver's class path has, which explains a class that only executors lack. */
function shareJars(side: Side): Fix | undefined {
  const [own, shared] = ["driver", "executor"]
    .map((role) => listAt(side, `spark.${role}.extraClassPath`, ":"));
  const listed = new Set(libraries(side).map((uri) => basename(uri)));
  const missing = own.filter((path) => !shared.includes(path) && !listed.has(basename(path)));
  if (side.role === "driver" || missing.length === 0) return undefined;
  return inConf(
    `Only the driver has ${missing.join(" and ")}, through spark.driver.extraClassPath. ` +
      "Give executors the jar: list it in spark.jars, or at the top of `files`",
  );
}

function addJar(side: Side, jar: string): Fix {
  const artifact = /:([a-z\d-]+)/.exec(jar)?.[1];
  const listed = artifact && libraries(side).find((it) => it.includes(artifact));
  const suggestion = listed
    ? `The job already has ${listed}. Check that it is built for the Spark and the Scala of ` +
      `${image(side)}, that it brings its dependencies, and that the code spells the name right`
    : `Add ${jar} to ${packages(side)}, or put its jars in ${image(side)}`;
  return shareJars(side) ?? { setting: "packages", suggestion };
}

/** The first entry whose pattern is in the text. */
function choose(text: string, choices: [RegExp, string][], otherwise: string): string {
  return choices.find(([sign]) => sign.test(text))?.[1] ?? otherwise;
}

const HADOOP_VERSION = "in the version of Spark's hadoop-client-api jar";
const CONNECTORS: [RegExp, string][] = [
  [/scheme:? "?s3n?\b/, `org.apache.hadoop:hadoop-aws, ${HADOOP_VERSION}, and for s3a:// URLs,`],
  [/s3a/, `org.apache.hadoop:hadoop-aws, ${HADOOP_VERSION},`],
  [/azure|"(?:abfs|wasb)/, `org.apache.hadoop:hadoop-azure, ${HADOOP_VERSION},`],
  [/google|"gs"/, "com.google.cloud.bigdataoss:gcs-connector"],
];
const FORMATS: [RegExp, string][] = [
  [/source: kafka/, "org.apache.spark:spark-sql-kafka-0-10_SCALA:SPARK_VERSION"],
  [/source: avro/, "org.apache.spark:spark-avro_SCALA:SPARK_VERSION"],
  [/delta/, "io.delta:delta-spark"],
  [/iceberg/, "org.apache.iceberg:iceberg-spark-runtime"],
];

/** Names the one library to change. One that the job does not list is in the image. */
function replaceJar(side: Side, artifact: string, by: string): Fix {
  const listed = libraries(side).find((it) => it.includes(artifact));
  const suggestion = `Replace ${listed ?? `the jar ${artifact}`} by ${by}`;
  return { setting: listed ? "packages" : "image", suggestion };
}

function replaceHadoopAws(side: Side): Fix {
  const by = `the version of the hadoop-client-api jar in ${image(side)}: ` +
    "3.3.4 for Spark 3.5, 3.4.1 for Spark 4.0 and 3.4.2 for Spark 4.1";
  return replaceJar(side, "hadoop-aws", by);
}

/** The JVM's errors for code that was compiled against another version of these classes. */
function unlinked(classes: string): RegExp {
  const errors = "NoSuchMethod|AbstractMethod|IncompatibleClassChange|NoClassDefFound";
  return pattern(
    raw`(?:${errors})Error: (?!Could not init).{0,300}${classes}`,
    raw`ClassNotFoundException: ${classes}`,
  );
}

function builtForOtherSpark(name: string, artifact: string): Rule {
  return {
    cause: "connector_version_mismatch",
    pattern: unlinked("org[./]apache[./]spark[./]"),
    message: `The ${name} connector is built for another version of Spark`,
    fix: (side) => replaceJar(side, artifact, `the one for the Spark and Scala of ${image(side)}`),
  };
}

const ICEBERG = builtForOtherSpark("Iceberg", "iceberg-spark-runtime");
const DELTA = builtForOtherSpark("Delta", "delta-spark");
/** Hadoop 3.4's default durations have units, which hadoop-aws 3.3 cannot parse. */
const OLD_HADOOP_AWS: Rule = {
  cause: "connector_version_mismatch",
  pattern: /NumberFormatException: For input string: "\d+[smh]"/,
  message: "The S3 connector is too old for Hadoop's settings, which have durations with units",
  fix: replaceHadoopAws,
};

/** Jars that are missing, or are built for other versions. */
export const CLASS_PATH: readonly Rule[] = [
  {
    cause: "package_unresolved",
    pattern: /(?:unresolved dependency|download failed): ([\w.#;-]{1,200})/,
    message: "A package cannot be downloaded",
    fix: (side) => ({
      setting: "packages",
      suggestion: `Correct ${packages(side)}. ${
        listAt(side, "spark.jars.repositories").length > 0
          ? "Check that the pod can reach and log in to"
          : "If the pod cannot reach Maven Central, set"
      } ${present(side, "spark.jars.repositories")}, or put the jars in the image`,
    }),
  },
  {
    cause: "connector_missing",
    pattern: /Class org\.apache\.hadoop\.fs\.(?:s3a|azure)[\w.]{1,100} not found/,
    frames: /spark\.util\.DependencyUtils/,
    when: (side, text) =>
      libraries(side).some((it) =>
        it.includes(/\.s3a\./.test(text) ? "hadoop-aws" : "hadoop-azure")
      ),
    message: "Spark fetched one of the job's files before it had loaded the connector",
    fix: (side) => ({
      setting: "files",
      suggestion: `Ship that file with \`files\`, or put the connector's jars in ${image(side)}`,
    }),
  },
  {
    cause: "connector_missing",
    pattern: pattern(
      raw`No FileSystem for scheme:? "?(\w{1,20})`,
      raw`ClassNotFoundException: Class ([\w.]{1,200}FileSystem) not found`,
    ),
    message: "The connector for a file system is missing",
    fix: (side, text) => addJar(side, choose(text, CONNECTORS, "the connector")),
  },
  {
    cause: "data_source_missing",
    pattern: pattern(
      raw`Failed to find (?:the )?data source: ([\w.-]{0,200}\w)`,
      raw`Cannot find catalog plugin class for catalog '[^']{1,100}': ([\w.]{0,200}\w)`,
    ),
    message: "A data source or a catalog is not installed",
    fix: (side, text) => addJar(side, choose(text, FORMATS, "its package")),
  },
  {
    cause: "jdbc_driver_missing",
    pattern: /No suitable driver|ClassNotFoundException: ([\w.]{1,200}Driver)$/m,
    message: "A JDBC driver is missing",
    fix(side): Fix {
      const fix = addJar(side, "the database's driver");
      return { ...fix, suggestion: `${fix.suggestion}. Name its class in the option \`driver\`` };
    },
  },
  {
    cause: "java_version_mismatch",
    pattern: pattern(
      raw`UnsupportedClassVersionError: (${CLASS})`,
      "Unsupported class file major version",
    ),
    message: "A class was compiled for a newer Java than the image has",
    fix(side, text): Fix {
      const [built, has] = [/file version (\d+)/, /versions up to (\d+)/]
        .map((version) => Number(version.exec(text)?.[1]) - 44);
      const suggestion = built && has
        ? `Compile for Java ${has}, or replace ${image(side)} by one with Java ${built}`
        : `Compile for the Java of ${image(side)}`;
      return { setting: "image", suggestion };
    },
  },
  {
    cause: "scala_version_mismatch",
    pattern: pattern(
      raw`(?:NoClassDefFoundError: |ClassNotFoundException: )(scala[./]${CLASS})`,
      raw`NoSuchMethodError: '?(?:\S{1,200} )?(scala\.${CLASS})\(`,
      raw`NoSuchMethodError: .{0,300}scala[./]collection[./]Seq\b`,
    ),
    message: "A jar was built for another Scala than Spark's",
    fix: (side) => ({
      setting: "packages",
      suggestion: `Build the application, and choose ${packages(side)}, for the Scala of ${
        image(side)
      }: 2.13 for Spark 4, and mostly 2.12 for Spark 3`,
    }),
  },
  { ...OLD_HADOOP_AWS, frames: /s3a\.S3AUtils\.(?:int|long)Option/ },
  // PySpark mostly shows this exception without its frames.
  {
    ...OLD_HADOOP_AWS,
    when: (side, text) =>
      text.includes('captured.NumberFormatException: For input string: "60s"') &&
      libraries(side).some((it) => /hadoop-aws[:-]3\.[0-3]\./.test(it)),
  },
  {
    cause: "connector_version_mismatch",
    pattern: unlinked("org[./]apache[./]hadoop[./]"),
    frames: /at org\.apache\.hadoop\.fs\.s3a\./,
    message: "The S3 connector is built for another version of Hadoop than Spark's",
    fix: replaceHadoopAws,
  },
  { ...ICEBERG, frames: /at org\.apache\.iceberg\./ },
  { ...DELTA, frames: /at (?:io|org\.apache\.spark\.sql)\.delta\./ },
  { ...DELTA, pattern: /UnsupportedOperationException: This method is not defined in Spark \d/ },
  {
    cause: "library_version_mismatch",
    pattern: pattern(
      raw`(?:NoSuchMethod|NoSuchField|AbstractMethod|IncompatibleClassChange)Error(?:: '?(?:\S{1,200} )?(${CLASS})\()?`,
      raw`InvalidClassException: (${CLASS}); local class incompatible`,
      raw`Py4JException: (?:Method|Constructor) (${CLASS})\(.{0,1000}does not exist`,
    ),
    message: "The code calls another version of a library than is installed",
    fix: (side) => ({
      setting: "packages",
      suggestion: `Match the application's libraries and ${packages(side)} to the Spark in ${
        image(side)
      }`,
    }),
  },
  {
    cause: "class_missing",
    // Java reports this in place of the class that it could not find.
    pattern:
      /cannot assign instance of (?:java\.lang\.invoke\.SerializedLambda|scala\.collection\.\S{1,80}SerializationProxy)/,
    role: "executor",
    message: "Executors lack the jar with one of the job's functions, or load another copy of it",
    fix: (side) =>
      shareJars(side) ?? inConf(
        `Check that the jar is in ${present(side, "spark.jars")} or at the top of \`files\`, and ` +
          `that no other copy of it or of Spark is in a jar or in ${image(side)}`,
      ),
  },
  {
    cause: "class_missing",
    pattern: pattern(
      raw`(?:ClassNotFoundException|NoClassDefFoundError): (?!Could not init)(?:Class )?(${CLASS})`,
      "'JavaPackage' object is not callable",
    ),
    message: "A Java class is missing",
    fix: (side) => addJar(side, "the package that has it"),
  },
];
