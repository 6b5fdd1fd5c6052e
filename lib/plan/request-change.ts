import type { Requests } from "./capacity.ts";

/** How the most that runs could request has changed. A figure that cannot be known is null. */
export interface RequestChange {
  /** Before the change. It is zero for a job that did not exist. */
  from: Requests;
  /** After the change. It is zero for a job that was removed. */
  to: Requests;
  /** The difference. In a sum it can be known even if `from` and `to` are not. */
  change: Requests;
}

export const NO_REQUESTS: Requests = { cpu_cores: 0, memory_mib: 0 };
export const UNKNOWN_REQUESTS: Requests = { cpu_cores: null, memory_mib: null };

function add(left: Requests, right: Requests, sign = 1): Requests {
  const sum = (key: keyof Requests): number | null => {
    const [first, second] = [left[key], right[key]];
    // Kubernetes counts thousandths of a core, so anything finer is an error of rounding.
    return first === null || second === null
      ? null
      : Math.round((first + sign * second) * 1000) / 1000;
  };
  return { cpu_cores: sum("cpu_cores"), memory_mib: sum("memory_mib") };
}

/** `isSame` says that the sizes have not changed, which makes a difference of unknown figures zero. */
export function requestChange(from: Requests, to: Requests, isSame: boolean): RequestChange {
  return { from, to, change: isSame ? NO_REQUESTS : add(to, from, -1) };
}

export function sumChanges(changes: readonly RequestChange[]): RequestChange {
  const sum = (key: keyof RequestChange): Requests =>
    changes.reduce((total, each) => add(total, each[key]), NO_REQUESTS);
  return { from: sum("from"), to: sum("to"), change: sum("change") };
}
