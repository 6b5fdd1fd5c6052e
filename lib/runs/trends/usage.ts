import { costOf, HOUR_MS, rounded, sum } from "../../analysis/numbers.ts";
import type { Prices } from "../../analysis/types.ts";
import type { Histories } from "../../history/histories.ts";
import type { Sums } from "../../history/queries/usage.ts";
import { LABELS } from "../../job/run-identity.ts";
import { timeOf } from "../list/filter.ts";
import type { Amounts, Usage, UsageGroup, UsageOptions, UsageSum } from "./types.ts";

const DEFAULT_SECONDS = 30 * 86_400;
const MAX_GROUPS = 1000;

export async function sumUsage(
  histories: Histories,
  namespace: string | null,
  { since = DEFAULT_SECONDS, by_label, signal, ...prices }: UsageOptions,
): Promise<Usage> {
  const since_ms = Math.floor(timeOf(since) / HOUR_MS) * HOUR_MS;
  const question = { label: by_label ?? LABELS.appName, since_ms, limit: MAX_GROUPS + 1 };
  const replies = await histories.require(namespace, "usage", question, signal);
  const groups = replies.flatMap(({ answer: { namespace, values, days } }): UsageGroup[] => {
    const named = values.slice(0, MAX_GROUPS);
    const rest = priced(days, prices, named);
    return [
      ...named.map((sums) => ({ namespace, name: sums.key, ...priced([sums], prices) })),
      ...rest.runs > 0 ? [{ namespace, name: null, ...rest }] : [],
    ];
  });
  const days = replies.flatMap(({ answer }) => answer.days).sort((a, b) => a.key - b.key);
  return {
    from_history: replies[0].history.source.type,
    since: new Date(since_ms).toISOString(),
    by_label: by_label ?? null,
    total: priced(days, prices),
    groups: groups.sort((a, b) => larger(a.saving, b.saving) || larger(a, b)),
    is_cut: replies.some(({ answer }) => answer.values.length > MAX_GROUPS),
    days: Array.from(Map.groupBy(days, ({ key }) => key), ([ms, sums]) => ({
      date: new Date(ms).toISOString().slice(0, 10),
      ...priced(sums, prices),
    })),
  };
}

/** The sum of `added`, less that of `taken`. Advice to ask for more is no saving. */
function priced(added: readonly Sums[], prices: Prices, taken: readonly Sums[] = []): UsageSum {
  const total = (name: keyof Sums): number =>
    Math.max(0, sum(added, (it) => it[name]) - sum(taken, (it) => it[name]));
  const amounts = (cores: keyof Sums, gib: keyof Sums): Amounts => {
    // Sums that runs were taken out of are off by a tiny amount, which shows where they should be 0.
    const [core_hours, gib_hours] = [cores, gib].map((it) => rounded(+total(it).toFixed(6)));
    return { core_hours, gib_hours, cost: costOf(core_hours, gib_hours, prices) };
  };
  return {
    runs: total("runs"),
    failed: total("failed"),
    ...amounts("core_hours", "gib_hours"),
    is_estimate: total("estimated") > 0,
    saving: total("tuned") > 0 ? amounts("saved_core_hours", "saved_gib_hours") : null,
  };
}

/** Sorts the larger first: by cost if there are prices, and then by cores and by memory. */
function larger(left: Amounts | null, right: Amounts | null): number {
  const by = (name: keyof Amounts): number => (right?.[name] ?? 0) - (left?.[name] ?? 0);
  return by("cost") || by("core_hours") || by("gib_hours");
}
