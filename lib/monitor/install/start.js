// Unpacks this tool's own bundle, which an installed monitor has in a ConfigMap, and runs it.
const packed = await Deno.open(new URL("bundle.json.gz", import.meta.url));
const unpacked = packed.readable.pipeThrough(new DecompressionStream("gzip"));
const folder = "/tmp/spark-on-k8s";
await Deno.mkdir(folder, { recursive: true });
for (const [name, text] of Object.entries(await new Response(unpacked).json())) {
  await Deno.writeTextFile(`${folder}/${name}`, text);
}
await import(`${folder}/main.js`);
