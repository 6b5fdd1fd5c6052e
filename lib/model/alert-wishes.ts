import * as v from "valibot";
import {
  ALERT_EVENTS,
  ALERTS_ANNOTATION,
  type AlertWishes,
  DESTINATION_NAME,
} from "../job/alerts.ts";
import { podOf } from "../pod/template.ts";
import type { V1CronJob, V1Job, V1Pod } from "../pod/types.ts";
import { parseJson } from "../support/data.ts";

/** Anyone who may patch a pod can write the annotation, and a later version may add events. */
const NOTED = v.object({
  on: v.optional(v.array(v.string())),
  slower_than: v.optional(v.number()),
  to: v.optional(v.pipe(v.string(), v.regex(DESTINATION_NAME.pattern))),
});

/** The setting `alerts` of a driver pod, a Job or a CronJob. An unreadable one counts as none. */
export function alertWishesOn(object: V1Pod | V1Job | V1CronJob): AlertWishes | undefined {
  const text = podOf(object).metadata?.annotations?.[ALERTS_ANNOTATION];
  const noted = text && parseJson(text);
  if (!v.is(NOTED, noted)) return undefined;
  const { on, slower_than, to } = noted;
  return { on: on && ALERT_EVENTS.filter((event) => on.includes(event)), slower_than, to };
}
