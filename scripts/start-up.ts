// Changes to the bundle that only shorten its start.
import type { Plugin } from "rolldown";

/** Deno's bundler imports node:module for the few CommonJS packages, which adds half to the CPU time of --help. */
export const deferNodeModule: Plugin = {
  name: "defer-node-module",
  transform: (code) =>
    code.replace(
      /import ?\{ ?createRequire as (\w+) ?\} from "node:module";/,
      'const $1 = (url) => (id) => process.getBuiltinModule("node:module").createRequire(url)(id);',
    ),
};

/** fflate fills its tables as it loads, which adds 20% to --help. Few jobs need it. */
export const deferCompression: Plugin = {
  name: "defer-compression",
  transform: (code) =>
    code.replace(/^\/\/ \S*\/fflate\/\S+\n(?:(?!\/\/ ).*\n)+/m, (source) => {
      const names = source.match(/(?<=^function )(?:gzip|gunzip|inflate|unzip)Sync\d*/gm) ?? [];
      const stubs = names.map((name) =>
        `function ${name}(...args) { return (fflate ??= loadFflate()).${name}(...args); }\n`
      );
      return `var fflate, loadFflate = () => {\n${source}return { ${names} };\n};\n${
        stubs.join("")
      }`;
    }),
};
