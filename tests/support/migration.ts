/** The fields of a manifest that no finding speaks of, either itself or through a parent. */
export function uncoveredFields(manifest: unknown, { findings }: { findings: { path: string }[] }) {
  const covered = new Set(findings.map(({ path }) => path));
  function search(value: unknown, path: string): string[] {
    if (covered.has(path)) return [];
    const entries = typeof value === "object" && value ? Object.entries(value) : [];
    if (entries.length === 0) return [path];
    return entries.flatMap(([key, item]) => {
      const step = Array.isArray(value)
        ? `[${key}]`
        : /^[\w-]+$/.test(key)
        ? `.${key}`
        : `[${JSON.stringify(key)}]`;
      return search(item, (path + step).replace(/^\./, ""));
    });
  }
  return search(manifest, "");
}
