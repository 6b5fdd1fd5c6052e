import { join } from "pathe";
import { cluster } from "../../tests/support/cluster.ts";
import { teamRepository } from "../../tests/support/team-repository.ts";
import type { Workspace } from "./inputs.ts";
import { jsonOf, race, tool } from "./measure.ts";
import type { Row } from "./report.ts";
import type { Stage } from "./stage.ts";

const JOBS = 60;

export function diffRow(workspace: Workspace): Row {
  return {
    name: `job diff --base, repository of ${JOBS} jobs with 2 profiles`,
    against: "job validate of them",
    goal: { withinMs: 1000 },
    measure() {
      const path = join(workspace.path, "compared");
      teamRepository(path, "team", JOBS, { image: "apache/spark:4.1.2" }).change();
      const diff = tool("job", "diff", path, "--base", "main");
      return race(9, diff, tool("job", "validate", path, "--all-profiles"));
    },
  };
}

export function deployRow(newStage: () => Promise<Stage>): Row {
  return {
    name: `job deploy, unchanged repository of ${JOBS} jobs`,
    against: "one of them",
    goal: { withinMs: 3000 },
    async measure() {
      const { workspace, namespace, kubeconfig } = await newStage();
      const spec = { image: cluster.image, namespace: namespace.name };
      const { jobs } = teamRepository(join(workspace.path, "deployed"), "team", JOBS, spec);
      const [all, one] = [jobs, join(jobs, "0.yaml")].map((path) =>
        tool("job", "deploy", path, "--kubeconfig", kubeconfig, "--output", "json")
      );
      await jsonOf(all);
      const results: { action: string }[] = (await jsonOf(all)).results;
      const unchanged = results.filter(({ action }) => action === "unchanged").length;
      if (unchanged !== JOBS) throw new Error(`${unchanged} of ${JOBS} jobs were unchanged`);
      return await race(5, all, one);
    },
  };
}
