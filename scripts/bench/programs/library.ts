import { JobSpec } from "../../../mod.ts";

const [action, ...files] = Deno.args;
for (const file of files) {
  const job = JobSpec.fromFile(file);
  console.log(JSON.stringify(action === "plan" ? job.plan() : await job.submit()));
}
