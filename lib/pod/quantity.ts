export const QUANTITY =
  /^\+?(?=\.?\d)(\d{0,30})(?:\.(\d{0,30}))?(?:([KMGTPE]i|[numkMGTPE])|[eE]([-+]?\d{1,2}))?$/;

export const NOT_A_QUANTITY = "must be a Kubernetes quantity, such as 500m, 2 or 512Mi";

const POWERS_OF_TEN: Record<string, number> = {
  n: -9,
  u: -6,
  m: -3,
  k: 3,
  M: 6,
  G: 9,
  T: 12,
  P: 15,
  E: 18,
};

export type Resource = "cpu" | "memory";

/** CPU in thousandths of a core and anything else in units, rounded up as the scheduler does. */
export function parseQuantity(text: string | undefined, resource: string): number | undefined {
  const match = text === undefined ? null : QUANTITY.exec(text);
  if (!match) return undefined;
  const [, whole, fraction = "", suffix = "", exponent = "0"] = match;
  const binary = suffix.length === 2 ? 1024 ** ("KMGTPE".indexOf(suffix[0]) + 1) : 1;
  const power = (POWERS_OF_TEN[suffix] ?? Number(exponent)) - fraction.length +
    (resource === "cpu" ? 3 : 0);
  if (power >= 0) return Number(whole + fraction) * binary * 10 ** power;
  // Integers, because 0.1 and its like have no exact floating-point form.
  const divisor = 10n ** BigInt(-power);
  return Number((BigInt(whole + fraction) * BigInt(binary) + divisor - 1n) / divisor);
}
