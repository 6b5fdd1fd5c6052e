import { checkContract } from "../support/api-contract.ts";
import { fakeApi } from "../support/fake-api.ts";
import { connectTo } from "../support/loopback.ts";

Deno.test("the fake API server gives the answers of a real one", async (t) => {
  await using server = await fakeApi();
  using api = connectTo({ server: server.url });
  await checkContract(t, api, "spark");
});
