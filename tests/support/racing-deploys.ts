import assert from "node:assert/strict";
import type { Json } from "./cluster.ts";

const passwordOf = (argument: unknown) => `password-of-${argument}`;

/** The settings of three deploys for each round: new versions, identical ones and rollbacks. */
export function* racingRounds(count: number): Generator<Json[]> {
  const shapes = [[0, 1, 2], [0, 0, 0], [0, -3, -5], [0, 0, -3]];
  for (let round = 0; round < count; round++) {
    yield shapes[round % shapes.length].map((offset) => {
      const version = `v${round * 3 + offset}`;
      return { app_arguments: [version], spark_conf: { "spark.db.password": passwordOf(version) } };
    });
  }
}

/** The CronJob has all that its pod names, from one deploy, and none of it awaits collection. */
export function assertWhole(objects: Json[], deployed?: Json[]) {
  const { metadata, spec } = objects.find(({ kind }) => kind === "CronJob");
  const { volumes, containers: [{ args }] } = spec.jobTemplate.spec.template.spec;
  const owned = (kind: string, name: string) => {
    const found = objects.find((each) => each.kind === kind && each.metadata.name === name);
    const owner = found?.metadata.ownerReferences[0].uid;
    assert(objects.some((each) => each.metadata.uid === owner), `${kind} ${name} is lost`);
    return found;
  };
  for (const { configMap } of volumes) if (configMap) owned("ConfigMap", configMap.name);
  const { data } = owned("Secret", metadata.labels["spark-app-id"]);
  assert.equal(atob(data.SECRET_SPARK_DB_PASSWORD), passwordOf(args.at(-1)));
  assert.equal(spec.suspend, false);
  if (deployed) assert(deployed.some(({ app_arguments }) => app_arguments[0] === args.at(-1)));
}
