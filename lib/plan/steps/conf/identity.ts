import { isLocalMaster } from "../../../spark/counts.ts";
import { DRIVER_MASTER, K8S } from "../../../spark/keys.ts";
import type { BuildContext } from "../context.ts";
import { driverPodName, LABELS } from "../../../job/run-identity.ts";

export const MASTER = "k8s://https://kubernetes.default.svc:443";

const OWN_CLUSTER =
  /^(?:k8s:\/\/)?https:\/\/kubernetes\.default\.svc(?:\.cluster\.local)?(?::443)?$/;
const GENERATED = "is generated for each run; remove it";
const OTHER_CLUSTER = "is always the cluster that the driver runs in; choose that with a context";

/** Tells Spark who and where it is, and refuses conf that says otherwise. */
export function addIdentity({ conf, id, namespace }: BuildContext): void {
  const fix = (key: string, value: string, refusal: string): void => {
    if (conf.has(key) && conf.get(key) !== value) conf.fail(key, refusal);
    conf.set(key, value);
  };
  const generated = {
    "spark.app.id": id.sparkAppId,
    "spark.driver.host": `${id.appId}.${namespace}.svc`,
    [`${K8S}driver.pod.name`]: driverPodName(id.appId),
  };
  for (const [key, value] of Object.entries(generated)) {
    if (conf.has(key)) conf.fail(key, GENERATED);
    conf.set(key, value);
  }
  fix(`${K8S}executor.label.${LABELS.appId}`, id.appId, GENERATED);
  fix(
    `${K8S}namespace`,
    namespace,
    `contradicts the namespace ${namespace}; set namespace instead`,
  );

  if ((conf.get("spark.submit.deployMode") ?? "client") !== "client") {
    conf.fail("spark.submit.deployMode", "the driver already runs in the cluster; remove it");
  }
  const master = conf.get("spark.master") ?? MASTER;
  if (!OWN_CLUSTER.test(master)) {
    const useLocalMode = "to run in one pod, set local_mode: true instead";
    conf.fail("spark.master", master.startsWith("local") ? useLocalMode : OTHER_CLUSTER);
  }
  conf.delete("spark.master");
  if (!isLocalMaster(conf) && !OWN_CLUSTER.test(conf.get(DRIVER_MASTER) ?? MASTER)) {
    conf.fail(DRIVER_MASTER, OTHER_CLUSTER);
  }
}
