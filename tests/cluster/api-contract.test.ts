import { connect } from "../../lib/kube/connection/connect.ts";
import { checkContract } from "../support/api-contract.ts";
import { cluster, clusterTest, createNamespace } from "../support/cluster.ts";

clusterTest("a real API server gives the answers that the fake one is held to", async (t) => {
  await using ns = await createNamespace({ setup: false });
  using api = connect({ config_file: cluster.kubeconfig });
  await checkContract(t, api, ns.name);
});
