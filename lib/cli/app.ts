import { appCancel, appDelete } from "./app/delete.ts";
import { appDiagnose } from "./app/diagnose.ts";
import { appKill } from "./app/kill.ts";
import { appLogs } from "./app/logs.ts";
import { appStatus } from "./app/status.ts";
import { appSubmit } from "./app/submit.ts";
import { appUi } from "./app/ui.ts";
import { appWait } from "./app/wait.ts";
import { appsList } from "./apps/list.ts";
import { appsPrune } from "./apps/prune.ts";
import type { Group } from "./command.ts";
import { completions } from "./completions.ts";
import { doctor } from "./doctor.ts";
import { jobAssessOperator } from "./job/assess-operator.ts";
import { jobDiff } from "./job/diff.ts";
import { jobExport } from "./job/export.ts";
import { jobImport } from "./job/import.ts";
import { jobInit } from "./job/init.ts";
import { jobPlan } from "./job/plan.ts";
import { jobSchema } from "./job/schema.ts";
import { jobSubmit } from "./job/submit.ts";
import { jobValidate } from "./job/validate.ts";
import { namespaceSetup } from "./namespace/setup.ts";
import { sqlSubmit } from "./sql/submit.ts";

export const PROGRAM: Group = {
  brief: "Check Apache Spark jobs offline and run them on Kubernetes",
  commands: {
    job: {
      brief: "Write, check and submit job files",
      commands: {
        init: jobInit,
        validate: jobValidate,
        plan: jobPlan,
        submit: jobSubmit,
        diff: jobDiff,
        "assess-operator": jobAssessOperator,
        import: jobImport,
        schema: jobSchema,
        export: jobExport,
      },
    },
    app: {
      brief: "Submit an application from flags, and look after one run",
      commands: {
        submit: appSubmit,
        status: appStatus,
        wait: appWait,
        logs: appLogs,
        diagnose: appDiagnose,
        ui: appUi,
        kill: appKill,
        delete: appDelete,
        cancel: appCancel,
      },
    },
    apps: { brief: "List and prune runs", commands: { list: appsList, prune: appsPrune } },
    sql: { brief: "Run Spark SQL", commands: { submit: sqlSubmit } },
    namespace: { brief: "Prepare a namespace", commands: { setup: namespaceSetup } },
    doctor,
    completions: completions(() => PROGRAM),
  },
};
