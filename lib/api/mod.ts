// The public API.
export { reportEventLog, tuneJob, writeSettings } from "./analysis.ts";
export type { ReportOptions, TuneOptions } from "./analyze.ts";
export { initJob, jobSchema, type StarterOptions } from "./authoring.ts";
export { BatchError, type BatchOptions, type JobResult } from "./batch.ts";
export type { BuildAllOptions, JobImage } from "./build.ts";
export type {
  DoctorReport,
  ListOptions,
  NamespaceOptions,
  RunReference,
  SetupOptions,
  SetupReport,
} from "./client-types.ts";
export { SparkOnK8S } from "./client.ts";
export type { ClientOptions } from "./connections.ts";
export {
  DeployAllError,
  type DeployAllOptions,
  type DeployAllReport,
  type DeployResult,
  loadDeployable,
  type StaleJob,
} from "./deploy.ts";
export {
  diffJobs,
  type DiffOptions,
  type JobChange,
  type JobsDiff,
  type ProfileTotal,
} from "./diff.ts";
export { OptionError } from "./errors.ts";
export type { EventLogSource, ReadLogOptions } from "./event-log.ts";
export { filterRuns } from "./filter-runs.ts";
export type { BuildOptions } from "./images.ts";
export { type JobExport, JobSpec, type RenderOptions, type SettingsOptions } from "./job-spec.ts";
export { type LoadedJob, loadJobs } from "./load-jobs.ts";
export {
  assessOperator,
  type DraftFile,
  type DraftOptions,
  importSparkSubmit,
  type OperatorAssessment,
} from "./migrate.ts";
export { RUN_STATUSES } from "./option-rules.ts";
export { type OwnerOptions, ServerSpec } from "./server-spec.ts";
export type {
  InputOptions,
  JobOptions,
  LoadOptions,
  SettingsSource,
  TextOptions,
} from "./sources.ts";
export {
  type FileResult,
  type ProfileResult,
  validate,
  type ValidateOptions,
  type Validation,
} from "./validate.ts";

export type * from "../analysis/types.ts";
export type {
  Alerts,
  Build,
  ClusterChoice,
  ExecutorInstances,
  JobSettings,
  PodPart,
  PodResources,
  PodTemplate,
  Queue,
  Schedule,
  SubmitSettings,
  Text,
  TextMap,
} from "../job/setting-types.ts";
export type { BuiltImage } from "../images/types.ts";
export type { CallOptions } from "../kube/requests.ts";
export type { Assessment, FieldFinding, FieldStatus } from "../migrate/assessment.ts";
export type { Application, Skipped, Source } from "../migrate/operator/manifests.ts";
export type { Check, Verdict } from "../namespace/doctor/check.ts";
export type { BetterShape, Fit, FitLimit, NodeFit, Room } from "../namespace/fit/types.ts";
export type { NameKind } from "../namespace/names.ts";
export type { SetupObject } from "../namespace/objects.ts";
export type { SetupChange } from "../namespace/setup.ts";
export type { ApplicationPlan, Manifest, PlanDocument } from "../plan/application-plan.ts";
export { type Budget, budgetError, type BudgetLimits } from "../plan/budget.ts";
export type { Capacity, ContainerRequests, ExecutorRequests, Requests } from "../plan/capacity.ts";
export type { Change } from "../plan/diff.ts";
export type { RequestChange } from "../plan/request-change.ts";
export type { ImagePlan } from "../plan/image-plan.ts";
export type { SettingOrigin } from "../plan/explain.ts";
export type { DriverCommand } from "../plan/steps/conf/command.ts";
export type {
  DeployedJob,
  DeployOptions,
  DeployReport,
  FoundJob,
  JobRunReport,
  PauseOptions,
  PauseReport,
  RunJobOptions,
  RunMissedOptions,
} from "../deploy/types.ts";
export type { DiagnoseOptions, Diagnosis } from "../diagnose/diagnose.ts";
export type { EventHandler, Notice, RunEvent, RunState } from "../runs/events.ts";
export type { Finding, FindingCode } from "../model/finding.ts";
export type { JobHealth, JobProblem } from "../model/schedule/job-health.ts";
export type { RunFilter } from "../runs/list/filter.ts";
export type * from "../runs/trends/types.ts";
export type { Concern } from "../deploy/concerns.ts";
export type { ListedRun, ListLimits } from "../runs/list/list.ts";
export type { Exclusion, PruneItem, PruneOptions, PruneReport } from "../runs/stop/prune.ts";
export type { DeleteOptions, Stopped } from "../runs/stop/stop.ts";
export type { ForwardedUi, UiOptions } from "../runs/inspect/ui.ts";
export type { RunList, WatchedRun } from "../runs/list/watch.ts";
export { readReceipt } from "../runs/receipt.ts";
export type {
  ConnectServer,
  ServerName,
  ServerOptions,
  ServerTunnel,
  StoppedServer,
  TunnelOptions,
} from "../connect/types.ts";
export type { SubmissionPhase, SubmitOptions, SubmitReport } from "../runs/create/types.ts";
export type {
  Executor,
  HistoryKind,
  Origin,
  Run,
  RunDetails,
  RunSelector,
  RunStatus,
  RunSummary,
  StopAction,
} from "../model/types.ts";
export type { LogOptions } from "../runs/logs/logs.ts";
export { RunError } from "../runs/wait/run-error.ts";
export type { Ending, RunReport, WaitOptions } from "../runs/wait/types.ts";
export type { ExecutorCounts } from "../spark/counts.ts";
export {
  type Advice,
  type ErrorCode,
  type Place,
  type Problem,
  SparkOnK8SError,
} from "../support/errors.ts";
export type { Retention } from "../history/limits.ts";
export type {
  Alert,
  AlertEvent,
  AlertTest,
  DestinationState,
  DestinationType,
} from "../monitor/alerts/types.ts";
export type {
  AlertTestOptions,
  Backup,
  MonitorEvent,
  MonitorHealth,
  MonitorOptions,
  MonitorStatus,
} from "../monitor/types.ts";
export type {
  InstallOptions,
  InstallReport,
  MonitorChange,
  MonitorObject,
  MonitorSettings,
  UninstallOptions,
} from "../monitor/install/types.ts";
export type { MonitorProblem } from "../monitor/watch/trouble.ts";
