import { LABELS } from "../../job/run-identity.ts";
import { driverConf, sparkContainer } from "../../model/driver.ts";
import { type Fix, present, type Side } from "./fixes.ts";
import { mountIn, podAt } from "./pods.ts";
import { inCode, PATH, pattern, raw, type Rule, SCRATCH, SQL_NAME } from "./rule.ts";

const S3_SECRET_KEY = "spark.hadoop.fs.s3a.secret.key";

/** Where S3A takes its keys from, as far as the driver pod shows. */
function s3Keys({ driver }: Side): string {
  const value = driverConf(driver, S3_SECRET_KEY);
  const { env = [] } = sparkContainer(driver);
  const variable = value === undefined ? "AWS_SECRET_ACCESS_KEY" : value.slice("$(".length, -1);
  const secret = env.find(({ name }) => name === variable)?.valueFrom?.secretKeyRef?.name;
  // The run's own Secret only carries what the job file says.
  const isUsers = secret && secret !== driver.metadata?.labels?.[LABELS.appId];
  return isUsers ? `the keys in the Secret ${secret}` : "the job's credentials";
}

function makeWritable(side: Side, text: string): Fix {
  const setting = `${side.role}_pod_template`;
  const { mount } = mountIn(side, text) ?? {};
  const group = podAt(side)?.spec?.securityContext?.fsGroup;
  const suggestion = !mount
    ? `Use a bucket, or mount a volume there in ${setting}, with an fsGroup`
    : group === undefined
    ? `Set securityContext.fsGroup in ${setting}, to 185 for Spark's images, so that its user ` +
      `may write to the volume at ${mount.mountPath}`
    : `The fsGroup ${group} has not opened the volume at ${mount.mountPath}, as happens with NFS ` +
      "and hostPath. Change its owner, on the server or in an init container";
  return { setting, suggestion };
}

/** Credentials, paths and the data at them. */
export const STORAGE: readonly Rule[] = [
  {
    cause: "credentials_missing",
    pattern:
      /NoAuthWithAWSException|Unable to load (?:AWS )?credentials|NoCredentialsError|DefaultCredentialsError|fs\.azure\.account\.key/,
    message: "No credentials were found for a storage service",
    fix(side): Fix {
      const provider = "spark.hadoop.fs.s3a.aws.credentials.provider";
      const give = driverConf(side.driver, provider)
        ? `Only the providers in ${present(side, provider)} are asked. Give them what they read`
        : side.role === "executor"
        ? "Executors do not get the driver's variables. Give the keys with spark_conf_from_secrets"
        : "Give them with spark_conf_from_secrets, under the keys that the connector reads";
      return {
        setting: "spark_conf_from_secrets",
        suggestion: `${give}, or bind a cloud identity to ` +
          `service_account (now ${side.driver.spec.serviceAccountName})`,
      };
    },
  },
  {
    cause: "path_not_writable",
    pattern: pattern(
      raw`Mkdirs failed to create (?:directory )?(${PATH})`,
      raw`mkdir of (file:${PATH}) failed`,
      raw`file\.AccessDeniedException: (?:${SCRATCH}|(/${PATH}))`,
      raw`Permission denied: '(${PATH})'`,
      raw`(/${PATH}) \(Permission denied\)`,
    ),
    message: "The container's user may not use a path",
    fix: makeWritable,
  },
  {
    cause: "access_denied",
    // The answer to a HEAD request has no body, so a wrong key and a missing right look the same.
    pattern: pattern(
      raw`AccessDeniedException: (s3a://${PATH}): `,
      raw`\(Service: (?:Amazon )?S3[,;] Status Code: 403`,
    ),
    message: "S3 refuses the job's keys",
    fix: (side) => ({
      suggestion: `Check that ${s3Keys(side)} are right and current, and may use that path`,
    }),
  },
  {
    cause: "access_denied",
    pattern:
      /AccessDenied|AccessControlException|Status Code: 40[13]|403 Forbidden|[Aa]uthentication fail|Access denied for user|Login failed for user|ORA-01017/,
    message: "A storage service or a database refuses the job's credentials",
    fix: inCode("Check that the credentials are current, and may do what the job does"),
  },
  {
    cause: "bucket_missing",
    pattern: pattern(
      raw`UnknownStoreException: \W?s3a://([\w.-]{1,255})`,
      raw`Bucket (${PATH}) does not exist`,
      "NoSuchBucket",
    ),
    message: "A bucket does not exist",
    fix: () => ({
      suggestion: "Correct its name, or create it. If it exists, check that " +
        "spark.hadoop.fs.s3a.endpoint names the server that has it",
    }),
  },
  {
    cause: "path_missing",
    pattern: pattern(
      raw`(?:Path|path|File) does not exist: (${PATH})`,
      raw`File (${PATH}) does not exist`,
      raw`No such file or directory: '?(${PATH})`,
      raw`(/${PATH}) \(No such file or directory\)`,
    ),
    message: "A file or folder does not exist",
    fix: ({ role }) => ({
      suggestion: role === "driver"
        ? "Correct the path, or check that what writes it has run. `files` ships a local file"
        : "Executors do not see the driver's disk: use a bucket or a shared volume. " +
          "If it is there already, something removed the file while the job read it",
    }),
  },
  {
    cause: "output_exists",
    pattern: pattern(
      raw`(?:[Pp]ath|Output directory) (${PATH}) already exists`,
      raw`Cannot create table or view (${SQL_NAME}) because it already exists`,
    ),
    message: "The output exists already, perhaps from an earlier attempt",
    fix: inCode("Remove it, or write in the mode overwrite"),
  },
  {
    cause: "input_unreadable",
    pattern: pattern(
      raw`(?<!\S)(${PATH}) is not a Parquet file`,
      "Unable to infer schema|CANNOT_READ_FILE_FOOTER|MALFORMED_RECORD|Parquet column cannot be converted",
    ),
    message: "The input is empty, or does not have the format or the schema that the job expects",
    fix: inCode("Check the files at the path, and the format and schema that they are read with"),
  },
];
