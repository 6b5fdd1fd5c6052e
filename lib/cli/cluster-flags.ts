import { SparkOnK8S } from "../api/client.ts";
import type { ClusterChoice } from "../job/settings.ts";
import { UsageError } from "./failures.ts";
import * as flag from "./flags.ts";
import type { FlagValues } from "./flags.ts";
import type { Session } from "./session.ts";

export const CLUSTER_FLAGS = {
  namespace: flag.text("NAME", "The namespace"),
  kubeconfig: flag.text("FILE", "Use this kubeconfig"),
  context: flag.text("NAME", "Use this context of the kubeconfig"),
};

export type ClusterFlags = FlagValues<typeof CLUSTER_FLAGS>;

export function clusterOf({ kubeconfig, context }: ClusterFlags): ClusterChoice {
  // An unset variable in a script must not fall through to whatever cluster is current.
  if (kubeconfig === "" || context === "") {
    throw new UsageError("--kubeconfig and --context must not be empty");
  }
  return { config_file: kubeconfig, context };
}

export function clientFor(session: Session, flags: ClusterFlags): SparkOnK8S {
  const on_warning = (message: string): void => session.warn(message);
  const { namespace } = flags;
  return new SparkOnK8S({ ...clusterOf(flags), namespace, env: session.io.env, on_warning });
}
