import { present } from "./fixes.ts";
import { inConf, type Rule } from "./rule.ts";

/** An executor's connections to the driver and to other executors. */
export const EXECUTORS: readonly Rule[] = [
  {
    cause: "driver_unreachable",
    pattern: /UnknownHostException|Failed to connect to|RpcTimeoutException|timed out/,
    frames: /ExecutorBackend\$\.run\(/,
    message: "An executor cannot reach the driver",
    fix: (side) => ({
      suggestion: `Check the cluster's DNS, and that network policies let executors reach ${
        present(side, "spark.driver.port")
      }`,
    }),
  },
  {
    cause: "fetch_failed",
    pattern: /FetchFailedException/,
    role: "executor",
    message: "Shuffle data could not be fetched, mostly because its executor was lost or busy",
    fix: (side) =>
      inConf(
        `If executors come and go, raise ${
          present(side, "spark.stage.maxConsecutiveAttempts", "4")
        }. If they are short of memory, raise ${
          present(side, "spark.sql.shuffle.partitions", "200")
        }`,
      ),
  },
];
