// The client against Debian's docker-registry, with skopeo as the judge.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { randomBytes, sign } from "node:crypto";
import { createServer } from "node:net";
import type { ImageProgress } from "../../lib/images/types.ts";
import { certificate } from "../support/certificates.ts";
import { cluster, clusterTest, until } from "../support/cluster.ts";
import { BASIC, FakeRegistry } from "../support/fake-registry.ts";
import { filesBelow } from "../support/files.ts";
import { build, imageFile, INSTALLED, loginTo } from "../support/images.ts";
import { listen, reply, serve } from "../support/loopback.ts";

async function run(command: string, ...args: string[]) {
  const { success, stdout, stderr } = await new Deno.Command(command, { args }).output();
  assert.ok(success, new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

/** Starts a registry with TLS, whose tokens let anyone read and let the test's user push. */
async function startRegistry(stack: AsyncDisposableStack) {
  const authority = certificate("authority");
  const tls = certificate("registry", { issuer: authority, hosts: ["127.0.0.1"] });
  const tokens = stack.use(
    await serve(({ query, request }, response) => {
      const isUser = request.headers.authorization === `Basic ${BASIC}`;
      const access = query.getAll("scope").map((scope) => {
        const [type, name, actions] = scope.split(":");
        return { type, name, actions: actions.split(",").filter((it) => isUser || it === "pull") };
      });
      const signed = [
        { typ: "JWT", alg: "ES256", x5c: [tls.cert.replace(/-----.*?-----|\n/g, "")] },
        { iss: "test", aud: query.get("service"), exp: 2 ** 32, access },
      ].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
      const key = { key: tls.privateKey, dsaEncoding: "ieee-p1363" } as const;
      const signature = sign("sha256", Buffer.from(signed), key).toString("base64url");
      reply(response, { token: `${signed}.${signature}` });
    }, tls),
  );
  const free = await listen(createServer());
  await free.stop();
  const host = `127.0.0.1:${free.port}`;
  const files = stack.use(loginTo(host));
  const rootcertbundle = files.write(`certs.d/${host}/ca.crt`, authority.cert);
  const config = files.write("registry.yaml", {
    version: 0.1,
    storage: { filesystem: { rootdirectory: files.at("storage") } },
    auth: { token: { realm: tokens.url, service: "registry", issuer: "test", rootcertbundle } },
    http: {
      addr: host,
      relativeurls: true,
      tls: { certificate: files.write("tls.crt", tls.cert), key: files.write("tls.key", tls.key) },
    },
  });
  const options = { args: ["serve", config], stdout: "null", stderr: "null" } as const;
  stack.use(new Deno.Command("docker-registry", options).spawn());
  const address = { hostname: "127.0.0.1", port: free.port };
  await until("it listens", () => Deno.connect(address).then((it) => !it.close(), () => false));
  return { host, files };
}

clusterTest("skopeo inspects and copies an image from a registry with TLS and tokens", async () => {
  // That script installs both programs.
  await run(cluster.registry);
  await using stack = new AsyncDisposableStack();
  const { host, files } = await startRegistry(stack);
  const elsewhere = stack.use(await FakeRegistry.start({ auth: "anonymous" }));
  const skopeo = (command: string, ...args: string[]) =>
    run("skopeo", "--insecure-policy", command, `--authfile=${files.at("config.json")}`, ...args);
  const onProgress = ({ reason }: ImageProgress) => assert.notEqual(reason, "RegistryRetry");
  const options = { env: files.env, onProgress };
  const certificates = files.at(`certs.d/${host}`);

  for (const format of ["docker", "oci"] as const) {
    const base = elsewhere.addBase({ format, architecture: ["arm64", "amd64"] });
    const common = await build({ base, repository: `${host}/${format}/base`, files: [] }, options);
    const jar = randomBytes(3 * 2 ** 20);
    const request = {
      base: common.reference,
      repository: `${host}/${format}/etl`,
      files: [imageFile("lib/etl.jar", jar), imageFile("main.py", "print(1)")],
      installed: INSTALLED,
    };
    const image = await build(request, options);
    assert.deepEqual(await build(request, options), { ...image, built: false });

    const source = `docker://${image.reference}`;
    const seen = JSON.parse(await skopeo("inspect", `--cert-dir=${certificates}`, source));
    assert.equal(seen.Labels["spark-on-k8s.io/versions"], '{"python":["numpy==2.3.1"]}');
    assert.deepEqual([seen.Architecture, seen.Layers.length], ["amd64", 5]);
    const kinds = seen.RepoTags.map((tag: string) => tag.split("-")[0]).sort();
    assert.deepEqual(kinds, ["files", "image", "inputs", "java", "python"]);
    await skopeo("copy", `--src-cert-dir=${certificates}`, source, `oci:${files.at(format)}`);
    const layer = [...filesBelow(files.at(format))].find((it) =>
      it.endsWith(seen.Layers[3].slice(7))
    );
    await run("tar", "-xzf", layer!, "-C", files.path);
    assert.ok(jar.equals(Deno.readFileSync(files.at("opt/spark/job-files/lib/etl.jar"))));
  }

  files.write("config.json", {});
  await assert.rejects(
    build({ base: elsewhere.addBase(), repository: `${host}/anonymous` }, files),
    /Cannot push to \S+anonymous: .* UNAUTHORIZED: authentication required\nNo login/,
  );
}, { needs: ["registry"] });
