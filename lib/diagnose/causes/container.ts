import { type Fix, image, present, runAsUser } from "./fixes.ts";
import { mountIn } from "./pods.ts";
import { inConf, PATH, pattern, raw, type Rule, SCRATCH } from "./rule.ts";

/** The container's disks, user, JVM and image. */
export const CONTAINER: readonly Rule[] = [
  {
    cause: "disk_full",
    pattern: /No space left on device|Disk quota exceeded/,
    message: "A disk is full",
    fix: ({ role }) => ({
      setting: `${role}_pod_template`,
      suggestion: `Give the ${role} a larger volume. ` +
        "Spark spills and shuffles to those whose names start with spark-local-dir-",
    }),
  },
  {
    cause: "read_only_file_system",
    pattern: pattern(
      raw`${SCRATCH}: Read-only file system`,
      raw`(/${PATH})(?::| \() ?Read-only file system`,
      raw`Read-only file system(?:: '(${PATH})')?`,
    ),
    message: "A folder that the job writes to is read-only",
    fix(side, text): Fix {
      const setting = `${side.role}_pod_template`;
      const { mount } = mountIn(side, text) ?? {};
      const suggestion = mount
        ? `Write elsewhere, or make the volume at ${mount.mountPath} a writable one in ${setting}`
        : `Mount an emptyDir volume there in ${setting}`;
      return { setting, suggestion };
    },
  },
  {
    cause: "user_without_name",
    pattern: /basedir must be absolute: \?|invalid null input: name|getpwuid\(\): uid not found/,
    message: "The container's user ID has no name in the image's /etc/passwd",
    fix: (side) => ({
      setting: `${side.role}_pod_template`,
      suggestion: `Set ${runAsUser(side)} to the image's own user, 185 in Spark's images, or add ` +
        "that ID to the image. Driver and executors both need a name",
    }),
  },
  {
    cause: "event_log_dir_missing",
    pattern: pattern(
      raw`(?:File (?:does not exist: )?|No such file or directory: |Log directory )(${PATH})`,
    ),
    frames: /EventLogFileWriter/,
    message: "The folder for the event log does not exist",
    fix(side, text): Fix {
      const folder = present(side, "spark.eventLog.dir");
      return inConf(
        /\b(?:s3a|gs):\/\//.test(text)
          ? `Put any file under ${folder}, which creates the folder in the bucket, or correct it`
          : `Set ${folder} to a folder that exists, on a volume or in a bucket, or set ` +
            "spark.eventLog.enabled to false",
      );
    },
  },
  {
    cause: "java_option_invalid",
    pattern: pattern(
      raw`Error opening zip file or JAR manifest missing : (${PATH})`,
      raw`Could not find agent library (${PATH})`,
      raw`Unrecognized (?:VM )?option:? '?([\w:+.-]{1,100})`,
      "Could not create the Java Virtual Machine|Error occurred during initialization of VM",
    ),
    matchesOutput: true,
    message: "The JVM cannot start with one of its options, or lacks the file that it names",
    fix: (side) =>
      inConf(
        `Correct ${present(side, `spark.${side.role}.extraJavaOptions`)}, or add the file to ${
          image(side)
        }`,
      ),
  },
  {
    cause: "jvm_crashed",
    pattern: /A fatal error has been detected by the Java Runtime|hs_err_pid/,
    matchesOutput: true,
    message: "The JVM crashed, most often in a native library",
    fix: (side) => ({
      setting: "image",
      suggestion: `The log names the problematic frame. Check that library in ${image(side)}`,
    }),
  },
  {
    cause: "image_unfit",
    pattern:
      /exec format error|exec:? "?(?:driver|executor)"?(?::| failed:) (?:not found|No such|executable)/,
    matchesOutput: true,
    message: "The image is for another processor, or lacks Spark's entrypoint",
    fix: (side) => ({
      setting: "image",
      suggestion: `Build ${image(side)} on one of Spark's, for the nodes' architecture`,
    }),
  },
];
