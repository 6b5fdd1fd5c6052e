import { openBrowser, startConsole } from "../support/browser.ts";
import { fakeApi, idOf } from "../support/fake-api.ts";

/** A console on a loopback API server, and a browser. */
export async function setUp() {
  const stack = new AsyncDisposableStack();
  const api = stack.use(await fakeApi());
  const served = stack.use(await startConsole(["--kubeconfig", api.kubeconfig]));
  const browser = stack.use(await openBrowser());
  const openRun = (pod: object) => browser.open(`${served.url}runs/default/${idOf(pod)}`);
  return Object.assign(stack, { api, served, browser, openRun });
}
