import { appLogs, appUi, appWait } from "./commands/app-follow.ts";
import { appDiagnose, appStatus } from "./commands/app-inspect.ts";
import { appReport } from "./commands/app-report.ts";
import { appCancel, appDelete, appKill } from "./commands/app-stop.ts";
import { appsList, appsPrune } from "./commands/apps.ts";
import { completions } from "./commands/completions.ts";
import { connectExec, connectOpen, connectStart, connectStop } from "./commands/connect.ts";
import { jobBuild } from "./commands/job-build.ts";
import { jobDeploy, jobRender, jobUndeploy } from "./commands/job-deploy.ts";
import { jobDiff } from "./commands/job-diff.ts";
import { jobList } from "./commands/job-list.ts";
import { jobFit } from "./commands/job-fit.ts";
import { jobPause, jobResume, jobRun } from "./commands/job-operate.ts";
import { jobExport, jobPlan } from "./commands/job-plan.ts";
import { jobSubmit } from "./commands/job-submit.ts";
import { jobTune } from "./commands/job-tune.ts";
import { jobValidate } from "./commands/job-validate.ts";
import { jobAssessOperator, jobImport, jobInit, jobSchemaCommand } from "./commands/job-write.ts";
import { monitorRun, monitorTest } from "./commands/monitor.ts";
import {
  monitorBackup,
  monitorInstall,
  monitorStatus,
  monitorUninstall,
} from "./commands/monitor-install.ts";
import { doctor, namespaceSetup } from "./commands/namespace.ts";
import { serve } from "./commands/serve.ts";
import { appSubmit, sqlSubmit } from "./commands/submit.ts";
import { appsUsage, jobHistory } from "./commands/trends.ts";
import type { Group } from "./parsing/command.ts";

export const PROGRAM: Group = {
  brief: "Check Apache Spark jobs offline and run them on Kubernetes",
  commands: {
    job: {
      brief: "Write, check, submit and deploy job files, and operate deployed jobs",
      commands: {
        init: jobInit,
        validate: jobValidate,
        plan: jobPlan,
        fit: jobFit,
        build: jobBuild,
        submit: jobSubmit,
        tune: jobTune,
        history: jobHistory,
        deploy: jobDeploy,
        undeploy: jobUndeploy,
        list: jobList,
        run: jobRun,
        pause: jobPause,
        resume: jobResume,
        render: jobRender,
        diff: jobDiff,
        "assess-operator": jobAssessOperator,
        import: jobImport,
        schema: jobSchemaCommand,
        export: jobExport,
      },
    },
    app: {
      brief: "Submit an application from flags, and inspect or stop a run",
      commands: {
        submit: appSubmit,
        status: appStatus,
        wait: appWait,
        logs: appLogs,
        diagnose: appDiagnose,
        report: appReport,
        ui: appUi,
        kill: appKill,
        delete: appDelete,
        cancel: appCancel,
      },
    },
    apps: {
      brief: "List, sum up and prune runs",
      commands: { list: appsList, usage: appsUsage, prune: appsPrune },
    },
    sql: { brief: "Run Spark SQL", commands: { submit: sqlSubmit } },
    connect: {
      brief: "Run local code on the cluster, through Spark Connect",
      commands: { start: connectStart, exec: connectExec, open: connectOpen, stop: connectStop },
    },
    monitor: {
      brief: "Keep a history of runs, and send alerts",
      commands: {
        install: monitorInstall,
        status: monitorStatus,
        test: monitorTest,
        run: monitorRun,
        backup: monitorBackup,
        uninstall: monitorUninstall,
      },
    },
    namespace: { brief: "Prepare a namespace", commands: { setup: namespaceSetup } },
    console: serve,
    doctor,
    completions: completions(() => PROGRAM),
  },
};
