import type { Job } from "../job/job.ts";
import { driverPodName, FINGERPRINT_ANNOTATION, type RunId } from "../job/run-identity.ts";
import {
  asServer,
  OWNER_ANNOTATION,
  SERVER_PORT,
  serverId,
  SERVING_ANNOTATION,
  TOKEN_VARIABLE,
} from "../job/server.ts";
import { corePath, hasStatus } from "../kube/api.ts";
import type { Connection } from "../kube/connection/connection.ts";
import type { PodPort } from "../kube/connection/port-forward.ts";
import { isOwnedBy, millis } from "../kube/pod-status.ts";
import {
  briefRetries,
  firstContact,
  patchObject,
  podPath,
  send,
  unlessAbsent,
  unlessForbidden,
} from "../kube/requests.ts";
import { secretValues } from "../kube/secrets.ts";
import { buildRun } from "../plan/build.ts";
import type { LivePod, LiveSecret } from "../pod/types.ts";
import { asRunError, failureText, within } from "../support/abort.ts";
import { poll } from "../support/poll.ts";
import { canonicalJson } from "../support/data.ts";
import { describeProblem, type SparkOnK8SError, withLine } from "../support/errors.ts";
import { annotation, isGated, runOf } from "../model/driver.ts";
import { fromPod } from "../model/from-pod.ts";
import { submitWarning } from "../runs/events.ts";
import { fingerprintOf, secretNames } from "../model/fingerprint.ts";
import { timestamp } from "../model/outcome.ts";
import { requirePortForward, submitterSetup } from "../model/rights.ts";
import { allSettled } from "../runs/create/dependents.ts";
import { createGated } from "../runs/create/gate.ts";
import { withParams } from "../runs/create/objects.ts";
import { stallTimer } from "../runs/wait/context.ts";
import { RunError } from "../runs/wait/run-error.ts";
import { untilServing } from "./ready.ts";
import { readServer, removeServer } from "./remove.ts";
import type { ConnectServer, ServerJob, ServerOptions, ServerRequest } from "./types.ts";

const DEFAULT_TIMEOUT_SECONDS = 600;
const POLL_MS = 250;
/** A pod that stays gated for this long was left by a start that was killed. */
const GATED_MS = 45_000;

interface Serving {
  server: ConnectServer;
  pod: LivePod;
  token: string;
}

export async function startServer(
  api: Connection,
  served: ServerRequest,
  options: ServerOptions,
): Promise<ConnectServer> {
  return (await (await Start.of(api, served, options)).serving()).server;
}

/** Finds a job's server, or creates it. If two starts race, only one gets the pod's fixed name. */
export class Start {
  readonly target: PodPort;
  readonly #timeout: number;
  #limit: AbortSignal;
  #job?: Job;

  static async of(api: Connection, served: ServerRequest, options: ServerOptions): Promise<Start> {
    const id = await serverId(served.job.name, served.owner, served.profiles);
    return new Start(api, served, options, id);
  }

  private constructor(
    readonly api: Connection,
    readonly served: ServerRequest,
    readonly options: ServerOptions,
    readonly id: RunId,
  ) {
    this.#timeout = options.timeout ?? DEFAULT_TIMEOUT_SECONDS;
    this.#limit = within(this.#timeout * 1000, options.signal);
    const { namespace } = served.preview;
    this.target = { namespace, pod: driverPodName(id.appId), port: SERVER_PORT };
  }

  /** A server that is already running costs one round trip, for its pod, its Secret and our rights. */
  async serving(): Promise<Serving> {
    const allowed = requirePortForward(this.api, this.target.namespace, "A server", this.options);
    let [first]: [Found | undefined, void] = await allSettled([this.#read(), allowed]);
    let unwanted = this.options.restart ? first?.pod?.metadata.uid : undefined;
    const incompleteFor = stallTimer();
    return await poll({ everyMs: POLL_MS, signal: this.options.signal }, async () => {
      let { pod, secret } = first ?? await this.#read();
      first = undefined;
      if (pod && !this.#limit.aborted && (pod.metadata.uid === unwanted || hasEnded(pod))) {
        await this.#built();
        this.#say("progress", "Replacing", `Removing the earlier server ${this.id.appId}`);
        await removeServer(this.api, pod, this.options);
        pod = undefined;
      }
      if (this.#limit.aborted) throw asRunError(this.#limit.reason, this.#limit);
      if (!pod) return await this.#create();
      if (!isGated(pod) && secret && isOwnedBy(secret, pod)) {
        return await this.#verify(pod, secretValues(secret), true);
      }
      // Another start is between its requests, or was killed there, or the Secret was deleted.
      const { uid } = pod.metadata;
      const patience = isGated(pod) ? GATED_MS : 0;
      if (incompleteFor(`${uid} ${patience}`) > patience + POLL_MS / 2) unwanted = uid;
    });
  }

  async #read(): Promise<Found> {
    const { api, options, target: { namespace } } = this;
    const path = corePath(namespace, "secrets", this.id.appId);
    const [pod, secret] = await allSettled([
      readServer(api, namespace, this.id.appId, options),
      unlessAbsent(send<LiveSecret>(api, { path }, firstContact(options))),
    ]).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      const need = "A server needs the right to get its pod, and the Secret with its token";
      throw withLine(error, need, submitterSetup(namespace));
    });
    return { pod, secret };
  }

  /** A build that fails must not cost the running server, and its time is not the server's. */
  async #built(): Promise<Job> {
    if (this.#job) return this.#job;
    const { job } = await this.served.built();
    if (job.image) this.#limit = within(this.#timeout * 1000, this.options.signal);
    return this.#job = job;
  }

  /** Resolves to nothing if another start has taken the name. */
  async #create(): Promise<Serving | undefined> {
    const { api, options, served: { preview, owner } } = this;
    const token = crypto.getRandomValues(new Uint8Array(32)).toHex();
    const plan = buildRun(asServer(await this.#built(), token), this.id);
    const annotations = {
      [OWNER_ANNOTATION]: owner,
      [FINGERPRINT_ANNOTATION]: await this.#fingerprint(),
    };
    const created = await createGated(api, {
      plan,
      marks: withParams({ annotations }, this.served),
      onCreated: () =>
        preview.warnings.forEach((it) => this.#say("warning", "Setting", describeProblem(it))),
      undo: async ({ driver }, error) => {
        throw driver ? await this.#undo(driver, error) : error;
      },
    }, options);
    const pod = created?.driver;
    if (!pod) return undefined;
    const { context, server } = api;
    options.on_event?.({ type: "submitted", run: runOf(pod), attached: false, context, server });
    const values = { ...secretValuesOf(this.served), [TOKEN_VARIABLE]: token };
    return await this.#verify(pod, values, false);
  }

  async #verify(pod: LivePod, values: Values, reused: boolean): Promise<Serving> {
    const token = values[TOKEN_VARIABLE];
    if (!annotation(pod, SERVING_ANNOTATION)) pod = await this.#await(pod, token, reused);
    const differs = annotation(pod, FINGERPRINT_ANNOTATION) !== await this.#fingerprint() ||
      canonicalJson({ ...values, [TOKEN_VARIABLE]: "" }) !==
        canonicalJson(secretValuesOf(this.served));
    const [{ owner }, ends_at] = [this.served, timestamp(endTime(pod))!];
    return { server: { run: runOf(pod), owner, reused, differs, ends_at }, pod, token };
  }

  async #await(pod: LivePod, token: string, reused: boolean): Promise<LivePod> {
    const [{ api, options }, run] = [this, runOf(pod)];
    const { startup_timeout } = this.served.job.settings;
    if (reused) this.#say("progress", "Starting", `Waiting for server ${run.app_id} to answer`);
    const waiting = { ...options, startup_timeout, timeout: this.#timeout, signal: this.#limit };
    const report = await untilServing(api, pod, token, waiting);
    if (!report) {
      const change = { metadata: { annotations: { [SERVING_ANNOTATION]: "true" } } };
      const marked = patchObject<LivePod>(api, podPath(pod), pod, change, briefRetries(options));
      return await unlessForbidden(marked) ?? pod;
    }
    // Others may be waiting for the server too, so only its creator's timeout removes it.
    const mayYetAnswer = report.ending === "interrupted" || report.ending === "unknown" ||
      (report.ending === "timeout" && reused);
    const error = mayYetAnswer
      ? withLine(report.error, "The server was left alone", { action: "delete", run })
      : await this.#undo(pod, report.error);
    throw new RunError(error, report);
  }

  /** Removes the server even after an abort, and adds to the error whether that worked. */
  #undo(pod: LivePod, error: SparkOnK8SError): Promise<SparkOnK8SError> {
    return removeServer(this.api, pod, { api_timeout: this.options.api_timeout }).then(
      () => withLine(error, "The server was removed"),
      (why: unknown) =>
        withLine(error, `The server could not be removed (${failureText(why)})`, {
          action: "delete",
          run: runOf(pod),
        }),
    );
  }

  /** The hash leaves out the time limit, and the Secret's values, which are compared directly. */
  async #fingerprint(): Promise<string> {
    const { job, preview } = this.served;
    const timeless = { ...job, settings: { ...job.settings, max_runtime: undefined } };
    const secret = secretNames(job, preview.credentialKeys);
    return (await fingerprintOf(timeless, secret)).fingerprint.hash;
  }

  #say(type: "progress" | "warning", reason: string, message: string): void {
    this.options.on_event?.({ ...submitWarning(reason, message), type });
  }
}

type Values = Record<string, string>;

interface Found {
  pod?: LivePod;
  secret?: LiveSecret;
}

function secretValuesOf({ preview }: ServerJob): Values {
  return (preview.dependents.find(({ kind }) => kind === "Secret") as LiveSecret).stringData!;
}

function endTime({ spec, status }: LivePod): number {
  return (millis(status?.startTime) ?? Date.now()) + spec.activeDeadlineSeconds! * 1000;
}

function hasEnded(pod: LivePod): boolean {
  const { isOver, isStopping = false } = fromPod(pod);
  return isOver || isStopping;
}
