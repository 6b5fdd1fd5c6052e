import type { ClusterChoice } from "../job/setting-types.ts";
import type { Job } from "../job/job.ts";
import type { CallOptions } from "../kube/requests.ts";
import type { RunPlan } from "../plan/build.ts";
import type { EventHandler } from "../runs/events.ts";
import type { Run } from "../model/types.ts";

/** All that tells one server from the others. */
export interface ServerName {
  /** The job's `metadata.name`. */
  name: string;
  /** The namespace that it runs in. */
  namespace: string;
  /** Whose server it is. */
  owner: string;
  /** The profiles that it was started with, in order. */
  profiles: readonly string[];
  /** The cluster that its job file chooses. */
  cluster: ClusterChoice;
}

/** A job as a server. */
export interface ServerJob extends ServerName {
  job: Job;
  preview: RunPlan;
  /** Reads a variable of the process that its clients will run in. */
  env(name: string): string | undefined;
}

/** A server to start. */
export interface ServerRequest extends ServerJob {
  /** The job with its image, which this builds if need be. */
  built(): Promise<{ job: Job }>;
}

/** Options of starting a Spark Connect server. */
export interface ServerOptions extends CallOptions {
  /** Seconds in which the server must answer; 600 unless given. */
  timeout?: number;
  /** Replaces a running server, which ends the sessions of its clients. */
  restart?: boolean;
  /** Takes progress and warnings. If it throws or rejects, the call stops as for an abort. */
  on_event?: EventHandler;
}

/** Options of opening a tunnel to a server. */
export interface TunnelOptions extends ServerOptions {
  /** The local port; 0 takes any. By default 15002 if that is free, or else any. */
  port?: number;
}

/** A Spark Connect server that answers. */
export interface ConnectServer {
  /** The run that it is, for its log, its status and its UI. */
  run: Run;
  /** Whose it is. */
  owner: string;
  /** Whether an earlier call had created it. */
  reused: boolean;
  /** Whether it was started with other settings or files than the job now has. */
  differs: boolean;
  /** When it ends by itself. */
  ends_at: string;
}

/**
 * A server on loopback. Disposing of it closes the tunnel, and leaves the server running. With
 * `await using`, it also stops the queries that its clients have left running.
 */
export interface ServerTunnel extends Disposable, AsyncDisposable {
  /** Where it leads. */
  server: ConnectServer;
  /** The value for `SPARK_REMOTE`. It holds the token, so logs and JSON of this object leave it out. */
  url: string;
  /** The variables for a client: `SPARK_REMOTE`, and one that keeps gRPC away from any proxy. */
  readonly env: Record<string, string>;
  /** Resolves when the server has ended or this is disposed of. Rejects if the API is lost. */
  closed: Promise<void>;
}

/** What stopping a server did. */
export interface StoppedServer {
  /** The ID that the job's server has for this owner and these profiles. */
  app_id: string;
  /** The run that was removed; null if there was none. */
  run: Run | null;
}
