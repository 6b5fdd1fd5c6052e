import { type Advice, SparkOnK8SError } from "../support/errors.ts";

export interface ApiRequest {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** From the server's root, with every user-given segment already escaped. */
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  /** Sent as JSON. */
  body?: unknown;
  /** Header names are in lower case. */
  headers?: Record<string, string>;
  /** An aborted call throws the signal's reason. */
  signal?: AbortSignal;
  /** For a stream, the longest silence in its body. */
  stallMs?: number;
}

/**
 * One authenticated connection to an API server. Each call is one attempt with a deadline: whether
 * more is safe is the caller's decision. It is repeated only after a 401, with fresh credentials.
 */
export interface Api extends Disposable {
  /** The kubeconfig context, or `in-cluster`. */
  readonly context: string;
  /** The namespace that the context names. Nothing defaults to it. */
  readonly contextNamespace?: string;
  readonly server: string;
  /** Resolves to the JSON reply, or throws an `ApiError`. */
  request<Reply>(request: ApiRequest): Promise<Reply>;
  /** Resolves once the reply has begun. A cut body throws an `ApiError` while it is read. */
  stream(request: ApiRequest): Promise<AsyncIterable<Uint8Array>>;
}

interface ApiFailure {
  /** Absent when no reply arrived: the server may or may not have acted. */
  status?: number;
  /** Kubernetes' own word for it, such as `AlreadyExists`. */
  reason?: string;
  retryAfterMs?: number;
  /** The request certainly never left this machine. */
  unsent?: boolean;
  /** Nothing arrived in time, which for a stream may only mean that there was nothing to say. */
  silent?: boolean;
}

export class ApiError extends SparkOnK8SError {
  readonly failure: ApiFailure;

  constructor(message: string, failure: ApiFailure = {}, advice: readonly Advice[] = []) {
    super("api_error", message, { advice });
    this.failure = failure;
  }

  /** Whether the same request may succeed later. */
  get transient(): boolean {
    const { status } = this.failure;
    return status === undefined || status === 408 || status === 429 || status >= 500;
  }
}

export function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.failure.status === status;
}

/** kubectl would have looked in the context's namespace, so its user may expect that. */
export function adviseContextNamespace(api: Api, searched: string): Advice[] {
  const { context, contextNamespace: namespace } = api;
  return namespace && namespace !== searched
    ? [{ action: "use_namespace", context, namespace }]
    : [];
}

/** The error for something that is not in the namespace that was searched. */
export function notFoundIn(
  api: Api,
  namespace: string,
  message: string,
  ...more: Advice[]
): SparkOnK8SError {
  const advice = [...adviseContextNamespace(api, namespace), ...more];
  return new SparkOnK8SError("not_found", `${message} (context ${api.context})`, { advice });
}

/** The path of a namespaced collection in the core group, or of one object or subresource in it. */
export function corePath(namespace: string, ...segments: string[]): string {
  return `/api/v1/namespaces/${[namespace, ...segments].map(encodeURIComponent).join("/")}`;
}

/** As much of an object as says where it is. */
export interface Addressed {
  apiVersion?: string;
  kind: string;
  metadata: { name: string; namespace?: string; uid?: string };
}

function collectionPath({ apiVersion, kind, metadata: { namespace } }: Addressed): string {
  const group = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${group}${scope}/${kind.toLowerCase()}s`;
}

export function objectPath(object: Addressed): string {
  return `${collectionPath(object)}/${encodeURIComponent(object.metadata.name)}`;
}

/** The request that creates an object or, if it has a UID, replaces it. */
export function saving(body: Addressed): ApiRequest {
  return body.metadata.uid
    ? { method: "PUT", path: objectPath(body), body }
    : { method: "POST", path: collectionPath(body), body };
}

export type Collection = "pods" | "configmaps" | "jobs" | "cronjobs";

/** A collection's path in one namespace. The namespace null means all namespaces. */
export function pathOf(kind: Collection, namespace: string | null, ...rest: string[]): string {
  const path = namespace === null ? `/api/v1/${kind}` : corePath(namespace, kind, ...rest);
  return kind.endsWith("jobs") ? path.replace("/api/v1", "/apis/batch/v1") : path;
}
