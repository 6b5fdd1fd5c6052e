import { type Api, ApiError, type ApiRequest, hasStatus } from "./api.ts";
import { retrying, type RetryOptions } from "./retry.ts";

export interface Selection {
  /** The path of a collection. */
  path: string;
  name?: string;
  labelSelector?: string;
  fieldSelector?: string;
  headers?: ApiRequest["headers"];
  /** Smaller pages take more requests and less memory. */
  pageSize?: number;
}

/** The headers that ask for an object, or the items of a list, without their content. */
export function metadataOnly(suffix: "" | "List" = ""): Record<string, string> {
  const kind = `as=PartialObjectMetadata${suffix};g=meta.k8s.io;v=v1`;
  return { accept: `application/json;${kind}, application/json` };
}

export interface Listed {
  metadata?: { name?: string; namespace?: string; uid?: string; resourceVersion?: string };
}

export interface Page<Item> {
  items: Item[];
  metadata?: { continue?: string; resourceVersion?: string };
}

const PAGE_SIZE = 500;
const MAX_RESTARTS = 3;

export function selectors({ name, labelSelector, fieldSelector }: Selection): ApiRequest["query"] {
  const byName = name === undefined ? "" : `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
  const fields = [byName, fieldSelector].filter(Boolean).join(",");
  return { labelSelector, fieldSelector: fields || undefined };
}

/** One consistent listing. It throws status 410 if the server forgets it before the last page. */
export async function* listPages<Item>(
  api: Api,
  selection: Selection,
  options: RetryOptions,
): AsyncIterable<Page<Item>> {
  let token: string | undefined;
  do {
    const query = {
      ...selectors(selection),
      limit: selection.pageSize ?? PAGE_SIZE,
      continue: token,
    };
    const request = {
      path: selection.path,
      headers: selection.headers,
      query,
      signal: options.signal,
    };
    const page = await retrying(() => api.request<Partial<Page<Item>> | null>(request), options);
    if (page?.items === undefined) throw new ApiError(`${api.server} did not answer with a list`);
    yield { ...page, items: page.items ?? [] };
    token = page.metadata?.continue;
  } while (token);
}

/** Yields every selected object once, and holds only one page in memory. */
export async function* listItems<Item extends Listed>(
  api: Api,
  selection: Selection,
  options: RetryOptions = {},
): AsyncIterable<Item> {
  const seen = new Set<string>();
  for (let restarts = 0;; restarts++) {
    try {
      for await (const { items } of listPages<Item>(api, selection, options)) {
        yield* items.filter((item) => !seen.has(identity(item)));
        for (const item of items) seen.add(identity(item));
      }
      return;
    } catch (error) {
      if (!hasStatus(error, 410) || restarts === MAX_RESTARTS) throw error;
    }
  }
}

/** Differs between an object and a later one of the same name. */
export function identity({ metadata = {} }: Listed): string {
  return metadata.uid ?? `${metadata.namespace}/${metadata.name}`;
}
