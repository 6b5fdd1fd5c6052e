import { plainLayer } from "../../job/layers.ts";
import { defineCommand } from "../command.ts";
import { submitOne, UNSUBMITTED } from "../runs/submitting.ts";
import { APP_FLAGS, jobFromFlags, SETTING_FLAGS } from "./setting-flags.ts";

export const appSubmit = defineCommand({
  brief: "Run an application that flags describe",
  description: "Creates a run from flags. SPARK_ON_K8S_ variables give the defaults.\n" +
    "It returns at once unless --wait or --logs is given.",
  examples: [
    "spark-on-k8s app submit --image spark:4.1.2 --path local:///app/etl.py --logs -- 2027-01-02",
    "spark-on-k8s app submit --image spark:4.1.2 --local-file try.py \\",
    "  --path local:///opt/spark/job-files/try.py --wait",
  ],
  operation: "submit",
  flags: { ...APP_FLAGS, ...SETTING_FLAGS },
  positional: { placeholder: "ARGS", brief: "The application's arguments; put -- before them" },
  async run(session, flags, args): Promise<void> {
    Object.assign(session.document, UNSUBMITTED);
    const own = plainLayer(
      { app_arguments: args.length > 0 ? args : undefined },
      ([, index]) => `argument ${Number(index) + 1}`,
    );
    await submitOne(session, jobFromFlags(session, flags, own), flags);
  },
});
