import type { Histories } from "../history/histories.ts";
import { defaultCluster, type Environment } from "../job/environment.ts";
import type { Job } from "../job/job.ts";
import type { ClusterChoice } from "../job/setting-types.ts";
import type { Connection } from "../kube/connection/connect.ts";
import type { CallOptions } from "../kube/requests.ts";
import type { Run, RunSummary } from "../model/types.ts";
import { abortable, asRunError } from "../support/abort.ts";
import { canonicalJson } from "../support/data.ts";
import type * as Cluster from "./cluster.ts";

/** Which cluster a client talks to. What is not given comes from `SPARK_ON_K8S_` variables. */
export interface ClientOptions extends ClusterChoice {
  /** The namespace for runs and jobs that do not name one. */
  namespace?: string;
  /** Reads a variable; the process's own unless given. */
  env?: (name: string) => string | undefined;
  /** Whether `SPARK_ON_K8S_` variables fill in what is not given; true unless given. */
  use_defaults?: boolean;
  /** Receives warnings about the connection and about logs. */
  on_warning?: (message: string) => void;
  /** Receives the run that was chosen when a job's name was given in place of an ID. */
  on_named?: (run: Run) => void;
  /**
   * The folder of a monitor that runs elsewhere. Past runs are then not read from an installed one,
   * and the client's namespace is the folder's unless another is given.
   */
  history?: string;
  /** Receives a run that a call answers for from a history, because the cluster has forgotten it. */
  on_recalled?: (run: RunSummary) => void;
}

/** The first choice wins in each field. Naming a kubeconfig or a context turns in_cluster off. */
function preferCluster(first: ClusterChoice, second: ClusterChoice): ClusterChoice {
  const { config_file, context, in_cluster } = first;
  if (in_cluster) return { config_file, context, in_cluster };
  const named = config_file !== undefined || context !== undefined;
  return {
    config_file: config_file ?? second.config_file,
    context: context ?? second.context,
    in_cluster: named ? undefined : in_cluster ?? second.in_cluster,
  };
}

let loading: Promise<typeof Cluster> | undefined;

function loadCluster(): Promise<typeof Cluster> {
  // The first TLS handshake would wait 30 ms or more while Deno seeds its random numbers. Making a
  // key does that on another thread, while the code loads.
  if (!loading) crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, false, ["sign"]);
  return loading ??= import("./cluster.ts");
}

/** One connection to each cluster, opened when it is first needed. */
export class Connections implements Disposable {
  readonly #open = new Map<string, Promise<Connection>>();
  readonly #options: ClientOptions;
  /** Reads the `SPARK_ON_K8S_` variables, unless the options turn them off. */
  readonly defaults: Environment;
  /** Reads any variable. */
  readonly env: Environment;

  constructor(options: ClientOptions) {
    const { env = Deno.env.get, use_defaults = true } = options;
    this.#options = options;
    this.env = env;
    this.defaults = use_defaults ? env : () => undefined;
  }

  /**
   * The options choose the cluster first, then the job, and then the variables. Calls share one
   * login, so a signal stops only its own caller's wait for it.
   */
  async to(job?: Pick<Job, "cluster">, signal?: AbortSignal): Promise<Connection> {
    const otherwise = preferCluster(job?.cluster ?? {}, defaultCluster(this.defaults));
    const choice = preferCluster(this.#options, otherwise);
    const key = canonicalJson(choice);
    let opening = this.#open.get(key);
    if (!opening) {
      const [env, onWarning] = [this.env, this.#options.on_warning];
      opening = loadCluster().then(({ connect }) => connect(choice, { env, onWarning }));
      opening.catch(() => this.#open.delete(key));
      this.#open.set(key, opening);
    }
    const connection = await abortable(opening, signal);
    await connection.login(signal);
    return connection;
  }

  /** The histories for one call. Only an installed monitor's needs a connection. */
  async histories(job?: Pick<Job, "cluster">, signal?: AbortSignal): Promise<Histories> {
    const { Histories } = await import("../history/histories.ts");
    const { history: folder, on_warning: onWarning, on_recalled: onRecalled } = this.#options;
    return new Histories({ folder, onWarning, onRecalled, connect: () => this.to(job, signal) });
  }

  /** A history in a folder needs no cluster, and none of the code for one. */
  async readHistory<Result>(
    { signal }: CallOptions,
    read: (histories: Histories) => Promise<Result>,
  ): Promise<Result> {
    return await read(await this.histories(undefined, signal))
      .catch((error: unknown) => Promise.reject(asRunError(error, signal)));
  }

  /** Loads the cluster code, connects, and turns any failure into the library's error. */
  async call<Result>(
    { signal }: CallOptions,
    act: (
      cluster: typeof Cluster,
      api: Connection,
      histories: Histories,
    ) => Result | Promise<Result>,
    job?: Pick<Job, "cluster">,
  ): Promise<Result> {
    try {
      return await act(
        await loadCluster(),
        await this.to(job, signal),
        await this.histories(job, signal),
      );
    } catch (error) {
      throw asRunError(error, signal);
    }
  }

  /** Like `call`, for a result that comes in parts. */
  async *stream<Item>(
    options: CallOptions,
    open: (cluster: typeof Cluster, api: Connection, histories: Histories) => AsyncIterable<Item>,
  ): AsyncGenerator<Item> {
    try {
      yield* await this.call(options, open);
    } catch (error) {
      throw asRunError(error, options.signal);
    }
  }

  [Symbol.dispose](): void {
    for (const opening of this.#open.values()) opening.then((it) => it[Symbol.dispose](), () => {});
    this.#open.clear();
  }
}
