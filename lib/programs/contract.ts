// The names and numbers that both the library and the programs in this folder know. Each program
// spells them out, and a test checks that they agree.

export const SQL_RUNNER = "spark_on_k8s_sql.py";
export const SQL_RESULT = "spark_on_k8s_result.py";
export const SQL_STATEMENTS = "spark_on_k8s_sql.json";
/** Where the statements are if they hold a credential. */
export const SQL_SECRET_DIRECTORY = "/opt/spark/sql-secret";

/** With a param's name, the variable that holds its value from the schedule, for the SQL runner. */
export const SQL_PARAM_PREFIX = "SPARK_SCHEDULED_PARAM_";

/** How long a driver keeps its result when nobody asks for it. */
export const RESULT_WAIT_SECONDS = 600;

/** The line of the driver's log that offers the result. */
export const RESULT_OFFER: RegExp =
  /^Result ready: (\d+) rows, (\d+) bytes, SHA-256 ([\da-f]{64}), port (\d+)(?:, (\d+) escaped)?$/;

export const BUILD_DIRECTORY = "/opt/spark/build";
export const BUILD_SECRET_DIRECTORY = "/opt/spark/build-secret";
export const REQUIREMENTS_DIRECTORY = "/opt/spark/job-python";
/** A built image's JAVA_HOME, with the class-data archive and a java that uses it. */
export const FAST_START_DIRECTORY = "/opt/spark/fast-start";
/** Starts each line of a build pod's log that is meant for the library. */
export const BUILD_LINE_PREFIX = "spark-on-k8s: ";

export const RECORDER_DIRECTORY = "/opt/spark/recorder";
export const RECORDING_DIRECTORY = "/opt/spark/recording";

/** The most that a recording may take of a container's log. The kubelet rotates a log at 10 MiB. */
export const RECORDING_LIMIT = "spark.sparkOnK8s.recording.maxSize";
